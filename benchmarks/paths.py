"""The CPU time of every public path, and its ratio to a step of `gym.make("CartPole-v1")` in the same run.

python benchmarks/paths.py data/val.json.zip > docs/results/paths.md

The argument is a MultiWOZ corpus, for timing its reader.
"""

import functools
import json
import statistics
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from timing import Job, make_stepping_job, measure_seconds_per_frame, record_actions, reset_env

import dialog_envs
from dialog_bench.reporting.tables import Table
from dialog_bench.sweeps import sweep_file
from dialog_envs.guesswhat import read_games, simulate_games
from dialog_envs.guesswhat.game.scenes import decode_scene
from dialog_envs.multiwoz.corpus import read_corpus
from reward_wrappers import REWARDS, Demonstrations, OnlineReward

SIZES = {1: 1024, 64: 64, 4096: 6}  # envs, and the steps to time
FORMS = [("single", 1), *((kind, size) for kind in ("vector", "SB3") for size in SIZES)]
CONSTRUCTORS = {"single": lambda id, _: gym.make(id), "vector": gym.make_vec, "SB3": dialog_envs.make_sb3_vec}
RENDER_MODES = ("ansi", "rgb_array")
PAGE_HEADER = """# Every public path

This page is the output of `python benchmarks/paths.py data/val.json.zip`; see [Speed](../speed.md).
Each cell is CPU time in microseconds, and in brackets the same in steps of `gym.make("CartPole-v1")`.
Stepping uses the expert's actions, and includes resets and the training of AIRL and GAIL.
Rendering is timed on new dialogs, and includes the expert's step."""
CARTPOLE = make_stepping_job(gym.make("CartPole-v1"), np.random.default_rng(0).integers(2, size=2000).tolist())


def format_cost(job: Job, prepare=lambda: None) -> str:
    """Return microseconds for each unit of the job, and in brackets the same in CartPole steps."""
    costs, ratios = [], []
    for _ in range(3):
        prepare()
        costs.append(measure_seconds_per_frame(job))
        ratios.append(costs[-1] / measure_seconds_per_frame(CARTPOLE))
    return "{} ({})".format(
        *(f"{float(f'{statistics.median(each):.2g}'):,g}" for each in (np.array(costs) * 1e6, ratios))
    )


def measure_stepping(env_id: str) -> Iterator[list[str]]:
    envs = [CONSTRUCTORS[kind](env_id, size) for kind, size in FORMS]
    expert, demonstrations = dialog_envs.expert(env_id), Demonstrations.record(envs[0], episodes=200)
    actions = [record_actions(env, expert, SIZES[size]) for env, (_, size) in zip(envs, FORMS, strict=True)]
    for reward in (None, *REWARDS.values()):
        options = (
            {"demonstrations": demonstrations, "pretrain": 1} if reward and issubclass(reward, OnlineReward) else {}
        )
        wrapped = [reward(env, **options) if reward else env for env in envs]
        cells = [
            format_cost(make_stepping_job(env, each), lambda env=env: reset_env(env))
            for env, each in zip(wrapped, actions, strict=True)
        ]
        yield [f"{env_id}, {reward.__name__ if reward else 'no wrapper'}", *cells]


def make_repeated_job(call, units: int = 1, times: int = 1) -> Job:
    def run_job() -> int:
        for _ in range(times):
            call()
        return units * times

    return run_job


def make_rendering_job(env: gym.Env, expert) -> Job:
    """Run and render a new dialog in each call, since a repeated frame would come from caches."""
    env.reset(seed=0)

    def run_job() -> int:
        (observation, _), frames, terminated = env.reset(), 0, False
        while not terminated:
            observation, _, terminated, _, _ = env.step(expert.predict(observation)[0])
            frames += env.render() is not None
        return frames

    return lambda: sum(run_job() for _ in range(5))


def measure_evaluation(env_id: str) -> list[str]:
    evaluate = functools.partial(dialog_envs.evaluate, dialog_envs.expert(env_id), env_id)
    return [
        env_id,
        *(format_cost(make_repeated_job(functools.partial(evaluate, count), count)) for count in (1000, 10_000)),
    ]


def measure_rendering(env_id: str) -> list[str]:
    expert = dialog_envs.expert(env_id)
    return [
        env_id,
        *(format_cost(make_rendering_job(gym.make(env_id, render_mode=mode), expert)) for mode in RENDER_MODES),
    ]


def measure_masks(env_id: str) -> list[str]:
    envs = [gym.make_vec(env_id, size) for size in (1, 4096)]
    return [env_id, *(format_cost(make_repeated_job(env.action_masks, env.num_envs, 20), env.reset) for env in envs)]


def measure_readers(corpus: Path, directory: Path) -> Iterator[list[str]]:
    with zipfile.ZipFile(corpus) as archive:
        dialogs = list(json.loads(archive.read(archive.namelist()[0])).values())[:250]
    scenes = [decode_scene(scene) for scene in simulate_games(2000).scenes]
    env = gym.make("MultiWOZ-v0")

    def write_corpus(path: Path, times: int) -> int:
        path.write_text(json.dumps(dict(enumerate(dialogs * times))))
        return len(dialogs) * times

    def write_scenes(path: Path, times: int) -> int:
        path.write_text("\n".join(map(json.dumps, scenes * times)))
        return len(scenes) * times

    def write_demonstrations(path: Path, times: int) -> int:
        Demonstrations.record(env, episodes=1000 * times).save(path)
        return 1000 * times

    def write_sweep(path: Path, times: int) -> int:
        path.write_text(f'envs = "MultiWOZ-v0"\nalgorithms = ["PPO", "DQN"]\nseeds = {25 * times}')
        return 50 * times

    readers = [
        ("MultiWOZ corpus", "dialog", ".json", write_corpus, read_corpus),
        ("GuessWhat scenes", "scene", ".jsonl", write_scenes, read_games),
        ("Demonstrations", "dialog", ".safetensors", write_demonstrations, Demonstrations.load),
        ("Sweep file", "run", ".toml", write_sweep, sweep_file.read_sweep_file),
    ]
    for name, unit, suffix, write, read in readers:
        cells = []
        for times in (1, 10):
            path = directory / f"{times}{suffix}"
            item_count = write(path, times)
            job = make_repeated_job(functools.partial(read, path), item_count)
            cells.append(format_cost(job, path.touch))  # a changed file, so that no reader uses its cache
        yield [name, unit, f"{item_count // 10:,}", *cells]


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n## {title}\n\n{Table(header, rows).to_markdown()}", end="", flush=True)


def main() -> None:
    torch.set_num_threads(1)
    print(PAGE_HEADER)
    env_ids = dialog_envs.env_ids()
    header = ["Env and reward", *(f"{kind}, {size:,}" for kind, size in FORMS)]
    print_table("Stepping, per frame", header, [row for env_id in env_ids for row in measure_stepping(env_id)])
    header = ["Env", "1,000 dialogs", "10,000 dialogs"]
    print_table("Evaluating the expert, per dialog", header, list(map(measure_evaluation, env_ids)))
    print_table("Rendering, per frame", ["Env", *RENDER_MODES], list(map(measure_rendering, env_ids)))
    print_table("Action masks, per env", ["Env", "1 env", "4,096 envs"], list(map(measure_masks, env_ids)))
    with tempfile.TemporaryDirectory() as directory:
        rows = list(measure_readers(Path(sys.argv[1]), Path(directory)))
    print_table(
        "Reading files, per item", ["File", "Item", "Items in a small file", "Small", "10 times as large"], rows
    )


if __name__ == "__main__":
    main()
