"""Human against expert demonstrations on `MultiWOZSchema-v0`, for behaviour cloning and for fitting SeqPrd.

python benchmarks/schema_demonstrations.py data/val.json.zip
"""

import statistics
import sys
import tempfile
from pathlib import Path

from schema_sparse_reward import count_frames_to_target, format_frames
from stable_baselines3 import PPO

import dialog_envs
from dialog_bench.algorithms import use_one_thread
from dialog_bench.warm_start import clone_behaviour
from reward_wrappers import Demonstrations, SeqPrd

ENV_ID = "MultiWOZSchema-v0"
PPO_SETTINGS = {
    "gamma": 0.5,
    "gae_lambda": 0.9,
    "learning_rate": 0.008,
    "n_steps": 4,
    "n_epochs": 4,
    "ent_coef": 0.1,
    "weight": 0.5,
}  # SeqPrd's result in schema_sparse_reward.py
FIT_SETTINGS = {"updates": 1500, "dropout": 0, "frequent_negatives": 0.5}  # those of the shipped model


def main() -> None:
    use_one_thread()
    envs = dialog_envs.make_sb3_vec(ENV_ID, 1)
    sources = {"Human": Demonstrations.read(envs, sys.argv[1]), "Expert": Demonstrations.record(envs)}
    print("| Demonstrations | Steps | The expert's action | Cloned policy | Frames to 0.9 with SeqPrd | Seeds 0 to 4 |")
    print("| --- " * 6 + "|")
    for name, demonstrations in sources.items():
        agreement = (envs.task.expert().predict(demonstrations.observations)[0] == demonstrations.actions).mean()
        model = PPO("MlpPolicy", envs, seed=0)
        clone_behaviour(model, demonstrations.get_arrays(), epochs=30)
        success_rate = dialog_envs.evaluate(model, ENV_ID, 10_000).success_rate
        with tempfile.TemporaryDirectory() as directory:
            SeqPrd.fit(envs, demonstrations, **FIT_SETTINGS).save(path := Path(directory, "model.safetensors"))
            settings = PPO_SETTINGS | {"reward_options": {"model": str(path)}}
            frames = [count_frames_to_target("SeqPrd", settings, seed) for seed in range(5)]
        print(
            f"| {name} | {len(demonstrations):,} | {agreement:.2f} | {success_rate:.3f} | "
            f"{format_frames(statistics.median(frames))} | {', '.join(map(format_frames, frames))} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
