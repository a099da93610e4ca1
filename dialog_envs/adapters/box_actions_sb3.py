"""`BoxActions` for an SB3 `VecEnv`, in its own module because importing SB3 loads torch."""

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvObs, VecEnvStepReturn, VecEnvWrapper

from dialog_envs.adapters.box_space import make_box_space
from dialog_envs.core.policies import decode_box_actions
from dialog_envs.core.state import Array


class BoxActionsVecEnv(VecEnvWrapper):
    def __init__(self, venv: VecEnv) -> None:
        box = make_box_space(venv.action_space)
        super().__init__(venv, action_space=box)
        self._box_shape = (venv.num_envs, *box.shape)

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: Array) -> None:
        self.venv.step_async(decode_box_actions(actions, self._box_shape))

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()
