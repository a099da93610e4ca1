"""The wrappers between a dialog env and an SB3 algorithm, from the innermost to the outermost."""

import time
from typing import Any

from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from dialog_bench import algorithms
from dialog_bench.config.names import get_reward_class
from dialog_bench.config.spec import RunSpec
from dialog_bench.training.interrupts import StopCondition, StopRequested
from dialog_envs.core.state import Array
from reward_wrappers import AIRL, OnlineReward


class InstrumentedVecEnv(VecEnvWrapper):
    """Sums the CPU time of steps in `seconds`, and raises `StopRequested` before a step if `should_stop()`."""

    def __init__(self, envs: VecEnv, should_stop: StopCondition) -> None:
        super().__init__(envs)
        self._should_stop = should_stop
        self.seconds = 0.0

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: Array) -> None:
        if self._should_stop():  # not in a callback, because ARS ignores a callback's result
            raise StopRequested
        self.seconds -= time.process_time()
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        result = self.venv.step_wait()
        self.seconds += time.process_time()
        return result


def wrap_reward(envs: VecEnv, spec: RunSpec, seed: int) -> Any:
    """Return `envs` in the reward wrapper of `spec`."""
    reward_class, options = get_reward_class(spec.reward), spec.reward_options
    # Given demonstrations, a frozen reward would fit a new model.
    if issubclass(reward_class, OnlineReward) and "model" not in options:
        discount = {"gamma": spec.settings["gamma"]} if "gamma" in spec.settings and reward_class is AIRL else {}
        options = {"seed": seed, "demonstrations": spec.demonstrations, **discount, **options}
    return reward_class(envs, **options | {"scale": options.get("scale", 1.0) * spec.reward_scale})


def wrap_for_algorithm(envs: VecEnv, spec: RunSpec) -> VecEnv:
    """Return `envs` with the reward normalization and the action space that `spec` needs."""
    if spec.normalize_reward:
        envs = VecNormalize(envs, norm_obs=False, gamma=spec.settings.get("gamma", 0.99))
    return algorithms.wrap_actions(envs, spec)
