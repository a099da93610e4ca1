"""Discrete actions as a Box, for algorithms that need continuous ones."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorActionWrapper, VectorEnv
from gymnasium.vector.utils import batch_space

from dialog_common.wrapper_chain import get_env_kind
from dialog_envs.adapters.box_space import make_box_space
from dialog_envs.core.policies import decode_box_actions


def BoxActions(env: Any) -> Any:
    """Wrap `env` so that an action is one value in [-1, 1] for each discrete action, of which the largest is applied.

    SAC, TD3, DDPG, TQC and CrossQ need it. It goes outside a reward wrapper, which needs the discrete actions.

    :param env: a `gym.Env`, a Gymnasium `VectorEnv` or an SB3 `VecEnv`. The result is of the same kind.
    """
    kind = get_env_kind(env)
    if kind == "single":
        return BoxActionsEnv(env)
    if kind == "vector":
        return BoxActionsVectorEnv(env)
    from dialog_envs.adapters.box_actions_sb3 import BoxActionsVecEnv  # loads torch

    return BoxActionsVecEnv(env)


class BoxActionsEnv(gym.ActionWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.action_space = box = make_box_space(env.action_space)
        self._shape = box.shape

    def action(self, action: Any) -> int:
        return int(decode_box_actions(action, self._shape))


class BoxActionsVectorEnv(VectorActionWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self.single_action_space = box = make_box_space(env.single_action_space)
        self.action_space = batch_space(box, env.num_envs)
        self._shape = (env.num_envs, *box.shape)

    def actions(self, actions: Any) -> Any:
        return decode_box_actions(actions, self._shape)
