"""GuessWhat's speed under its options, and the cost of reading a corpus as large as the real one.

python benchmarks/guesswhat.py
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from timing import compare_with_cartpole, record_actions

import dialog_envs
from dialog_envs.guesswhat import LearnedDeceiver, simulate_games
from dialog_envs.guesswhat.game.scenes import decode_scene

ENV_ID = "GuessWhatNonCoop-v0"
GAME_COUNT, SCENE_COUNT, OUTLINE_LENGTH = 155_000, 1000, 56  # these give lines as long as the real ones, 4.5 kB

# A new process, so that its peak memory (as Linux reports it) is the reader's.
READ_SCRIPT = f"""
import pathlib, sys, time
from dialog_envs.guesswhat import read_games
assert len(read_games(sys.argv[1])) == {GAME_COUNT}
print(time.process_time(), pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def time_options() -> None:
    games = simulate_games(2000, p_nc=1)
    variants = {
        "default": {},
        "`scenes`": {"scenes": games},
        "`ask_only`": {"ask_only": True},
        '`observation="raw"`': {"observation": "raw"},
        '`seat="answerer"`': {"seat": "answerer"},
        "a learned deceiver": {"deceivers": LearnedDeceiver.fit(games, updates=50)},
    }
    print("| Options | `gym.make` | `make_vec`, 1,024 | `make_sb3_vec`, 64 |\n| --- | --- | --- | --- |")
    for name, options in variants.items():
        forms = {
            gym.make(ENV_ID, **options): 4000,
            gym.make_vec(ENV_ID, 1024, **options): 50,
            dialog_envs.make_sb3_vec(ENV_ID, 64, **options): 300,
        }
        expert = dialog_envs.expert(ENV_ID, **options)
        ratios = [compare_with_cartpole(env, record_actions(env, expert, steps))[1] for env, steps in forms.items()]
        print(f"| {name} |", " | ".join(f"{ratio:.1f}×" for ratio in ratios), "|", flush=True)


def write_corpus(path: Path) -> int:
    """Write games in the official layout, with outlines, and with two unique questions in five."""
    generator, scenes, size = np.random.default_rng(0), [], 0
    for scene in map(decode_scene, simulate_games(SCENE_COUNT).scenes):
        objects = [
            scene_object
            | {"id": id, "area": 99.5, "segment": [generator.uniform(0, 480, OUTLINE_LENGTH).round(2).tolist()]}
            for id, scene_object in enumerate(scene.pop("objects"))
        ]
        scenes.append(json.dumps({"image": scene, "objects": objects, "object_id": 0, "status": "success"})[1:])
    with gzip.open(path, "wt", compresslevel=1) as file:
        for id in range(GAME_COUNT):
            questions = [
                "Is it a person?",
                "is it on the left?",
                "Is it red?",
                f"is it by the {id}?",
                f"has it got {id}?",
            ]
            qas = json.dumps([{"question": question, "answer": "No"} for question in questions])
            size += file.write(f'{{"id": {id}, "qas": {qas}, {scenes[id % SCENE_COUNT]}\n')
    return size


def time_reading() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "games.jsonl.gz")
        size = write_corpus(path)
        start_time = time.process_time()
        with gzip.open(path) as lines:
            for line in lines:
                json.loads(line)
        parsing = time.process_time() - start_time
        seconds, peak = subprocess.check_output([sys.executable, "-c", READ_SCRIPT, path], text=True).split()
    print(
        f"\nReading {GAME_COUNT:,} games ({size / 1e6:.0f} MB): {float(seconds):.1f} s and {int(peak) / 1024:.0f} MB,"
    )
    print(f"which is {float(seconds) / parsing:.2f}× the time of only unzipping and parsing them.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    time_options()
    time_reading()
