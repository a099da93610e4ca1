"""One training run and its learning curve."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

import dialog_envs
from dialog_bench import algorithms, policy_loading, warm_start
from dialog_bench.config import input_files
from dialog_bench.config.spec import RunSpec
from dialog_bench.runs import CurvePoint, Run, get_versions
from dialog_bench.training.interrupts import StopCondition, StopRequested
from dialog_bench.training.wrappers import InstrumentedVecEnv, wrap_for_algorithm, wrap_reward
from dialog_envs.core.policies import Policy, PolicyRunner
from dialog_envs.core.state import Array
from reward_wrappers import OnlineReward, Transitions

_SAMPLE_DIALOG_COUNT = 3


class TrainingResult(NamedTuple):
    model: BaseAlgorithm
    run: Run
    is_finished: bool  # False if `should_stop` ended the training


def train_model(
    spec: RunSpec,
    on_evaluation: Callable[[CurvePoint], None] = lambda point: None,
    tensorboard_directory: Path | None = None,
    should_stop: StopCondition = lambda: False,
) -> TrainingResult:
    """Train a model, and evaluate it on the task reward at the start, every `eval_every` frames, and at the end.

    :param spec: a validated spec.
    :param on_evaluation: receives each point of the learning curve.
    :param tensorboard_directory: where to write TensorBoard logs, if anywhere.
    :param should_stop: polled before each step. When it returns True, the model is evaluated and returned.
    """
    start_time, versions = time.process_time(), dict(get_versions())
    seed = int(np.random.SeedSequence(spec.seed).generate_state(1)[0])  # published curves depend on this derivation
    checksums = input_files.compute_input_checksums(spec)
    env_options = policy_loading.load_partner(spec.env_options)
    envs = InstrumentedVecEnv(dialog_envs.make_sb3_vec(spec.env, spec.n_envs, **env_options), should_stop)
    reward_wrapper = wrap_reward(envs, spec, seed)

    arguments: dict[str, Any] = {"seed": seed, "tensorboard_log": tensorboard_directory and str(tensorboard_directory)}
    if spec.warm_start:
        demonstrations = warm_start.load_demonstrations(envs, spec.demonstrations, seed)
    if spec.warm_start == "buffer":
        arguments["replay_buffer_class"] = warm_start.DemonstrationBuffer
        arguments["replay_buffer_kwargs"] = {"demonstrations": relabel_rewards(demonstrations, reward_wrapper)}
    elif isinstance(reward_wrapper, OnlineReward) and algorithms.supports_custom_buffer(spec):
        arguments |= reward_wrapper.rescoring()
        del arguments["n_steps"]  # `supports_custom_buffer` has checked that the settings agree
    model = algorithms.build_model(spec, wrap_for_algorithm(reward_wrapper, spec), **arguments)
    if spec.warm_start == "cloning":
        warm_start.clone_behaviour(model, demonstrations, spec.cloning_epochs, seed=seed)

    callback, is_finished = _CurveCallback(spec, env_options, start_time, on_evaluation), True
    try:
        model.learn(spec.frames * algorithms.get_timesteps_per_frame(spec), callback, tb_log_name=spec.name)
    except StopRequested:
        callback.on_training_end()
        is_finished = False
    model.logger.close()
    seconds = {"total": time.process_time() - start_time, "envs": envs.seconds, "evaluation": callback.seconds}
    dialogs = _render_sample_dialogs(model, spec.env, env_options)
    run = Run(spec, callback.curve, callback.intervals, seconds, versions, dialogs, checksums)
    return TrainingResult(model, run, is_finished)


def relabel_rewards(demonstrations: dict[str, Array], reward_wrapper: Any) -> dict[str, Array]:
    """Return `demonstrations` with the rewards that `reward_wrapper` would have returned for them."""
    if not {"rewards", "next_observations", "dones"} <= demonstrations.keys():
        return demonstrations  # `DemonstrationBuffer` reports the missing arrays
    arrays = [demonstrations[name] for name in ("observations", "actions", "next_observations", "dones", "dones")]
    env_indices = np.zeros(len(demonstrations["actions"]), np.int64)  # consecutive dialogs of one env
    is_online = isinstance(reward_wrapper, OnlineReward)
    if is_online:  # its discriminator must not train on the demonstrations as agent transitions
        reward_wrapper.freeze()
    learned_rewards = reward_wrapper.compute_learned_reward(Transitions._make([*arrays, env_indices]))
    if is_online:
        reward_wrapper.unfreeze()
    return demonstrations | {
        "rewards": reward_wrapper.payment.combine_rewards(demonstrations["rewards"], learned_rewards)
    }


def _render_sample_dialogs(policy: Policy, env_id: str, env_options: dict[str, Any]) -> list[str]:
    """The seeds are fixed, so every policy gets the same goals."""
    env: Any = gym.make(env_id, render_mode="ansi", **env_options)
    dialogs = []
    for seed in range(_SAMPLE_DIALOG_COUNT):
        runner = PolicyRunner(policy, len(env.observation_names), len(env.action_names))
        (observation, _), terminated = env.reset(seed=seed), False
        while not terminated:
            observation, _, terminated, _, info = env.step(runner.select_action(observation, env.action_masks))
        dialogs.append(f"{env.render()}\n({'success' if info['is_success'] else 'failure'})")
    return dialogs


class _CurveCallback(BaseCallback):
    def __init__(
        self, spec: RunSpec, env_options: dict[str, Any], start_time: float, on_evaluation: Callable[[CurvePoint], None]
    ) -> None:
        super().__init__()
        self._spec, self._env_options = spec, env_options
        self._start_time, self._on_evaluation = start_time, on_evaluation
        self._next_evaluation_frame = spec.eval_every
        self.curve: list[CurvePoint] = []
        self.intervals: dict[str, tuple[float, float]] = {}
        self.seconds = 0.0

    def _on_training_start(self) -> None:
        self._evaluate_model()

    def _on_step(self) -> bool:
        frame_count = self._count_frames()
        if self._next_evaluation_frame <= frame_count < self._spec.frames:
            self._evaluate_model()
            self._next_evaluation_frame = self._spec.eval_every * (1 + frame_count // self._spec.eval_every)
        return True

    def _on_training_end(self) -> None:
        self._evaluate_model()

    def _count_frames(self) -> int:
        return self.model.num_timesteps // algorithms.get_timesteps_per_frame(self._spec)

    def _evaluate_model(self) -> None:
        start_time, spec, frame_count = time.process_time(), self._spec, self._count_frames()
        result = dialog_envs.evaluate(self.model, spec.env, spec.eval_episodes, spec.seed, **self._env_options)
        end_time = time.process_time()
        self.seconds += end_time - start_time
        self.intervals = result.intervals
        self.curve.append({"frames": frame_count, "seconds": round(end_time - self._start_time, 2), **result})
        if self.model.tensorboard_log:
            for name, value in result.items():
                self.logger.record(f"eval/{name}", value)
            self.logger.dump(frame_count)
        self._on_evaluation(self.curve[-1])
