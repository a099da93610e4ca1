"""Joint training of both DesignWorld agents from one preset."""

import dataclasses
import json
from pathlib import Path

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

import dialog_envs
from dialog_bench import algorithms, policy_loading, runs
from dialog_bench.config.files import INTERRUPTED_RECORD_FILE
from dialog_bench.config.spec import RunSpec
from dialog_bench.experiments.designworld_experiment import FORMAT_VERSION, evaluate_pair
from dialog_bench.experiments.output import PAIR_FILES, RESULTS_FILE, list_experiment_files
from dialog_bench.training.interrupts import StopRequested, defer_interrupts, keep_interrupted_output
from dialog_bench.training.wrappers import InstrumentedVecEnv, wrap_for_algorithm, wrap_reward
from dialog_common import atomic_files
from dialog_envs.designworld.together import train_together


def train_and_save_pair(spec: RunSpec, directory: Path, overwrite: bool) -> dialog_envs.Evaluation:
    """Write `PAIR_FILES` to `directory`, and return the evaluation. After a signal, save both models and exit."""
    if spec.warm_start:
        raise ValueError(f"Joint training starts from scratch, but {spec.preset} has warm_start={spec.warm_start!r}.")
    algorithms.use_one_thread()
    models: list[BaseAlgorithm] = []
    output = atomic_files.create_directory(directory, overwrite, PAIR_FILES, list_experiment_files)
    with defer_interrupts() as should_stop, output as temporary_directory:

        def make_model(envs: VecEnv, seed: int) -> BaseAlgorithm:
            envs = wrap_reward(InstrumentedVecEnv(envs, should_stop), spec, seed)
            models.append(algorithms.build_model(spec, wrap_for_algorithm(envs, spec), seed=seed))
            return models[-1]

        is_finished = True
        try:
            train_together(make_model, spec.frames, n_envs=spec.n_envs, seed=spec.seed, **spec.env_options)
        except StopRequested:
            is_finished = False
        result = evaluate_pair(models[0], models[1], spec.eval_episodes, spec.seed, spec.env_options)
        for seat, model in enumerate(models):
            env_options = spec.env_options | {"seat": seat, "partner": f"agent_{1 - seat}.zip"}
            env = policy_loading.EnvConfig(spec.env, env_options)
            policy_loading.save_model(model, temporary_directory / f"agent_{seat}.zip", env)
        record = {
            "format": FORMAT_VERSION,
            "spec": vars(spec),
            "versions": runs.get_versions(),
            "frames": [model.num_timesteps for model in models],
            "evaluation": dataclasses.asdict(result),
        }
        record_path = temporary_directory / (RESULTS_FILE if is_finished else INTERRUPTED_RECORD_FILE)
        record_path.write_text(json.dumps(record, indent=1), encoding="utf-8")
        if not is_finished:
            keep_interrupted_output(temporary_directory, directory)
    return result
