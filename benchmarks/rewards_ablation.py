"""The contribution of each component of the multi-level model, and whether each rule set needs its own model.

    python benchmarks/rewards_ablation.py [val.json.zip test.json.zip]

Models are fitted on the validation dialogs and scored on the test dialogs. Both are downloaded unless given.
"""

import dataclasses
import sys

import gymnasium as gym
import torch

from dialog_envs.multiwoz.corpus import download_corpus
from reward_wrappers import Demonstrations, SeqAvg, SeqPrd
from reward_wrappers.frozen.classification import score_pairs

COMPONENTS = {
    "autoencoder": "the auto-encoder",
    "generator": "the generator",
    "mismatched": "mismatched negatives",
    "calibrate": "calibration",
}


def print_row(name: str, env: gym.Env, model, test: Demonstrations) -> None:
    product, average = (
        score_pairs(reward(env, model=model), test)["score"].compute_metrics() for reward in (SeqPrd, SeqAvg)
    )
    same_domain = score_pairs(SeqPrd(env, model=model), test, "same-domain")["score"].compute_metrics()
    metric_values = (product["accuracy"], product["f1"], product["auc"], average["accuracy"], same_domain["auc"])
    print(f"| {name} | {' | '.join(f'{value:.3f}' for value in metric_values)} |", flush=True)


def main(val_path, test_path) -> None:
    torch.set_num_threads(1)
    envs = {name: gym.make(name) for name in ("MultiWOZ-v0", "MultiWOZConvLab-v0")}
    tests = {name: Demonstrations.read(env, test_path) for name, env in envs.items()}
    print("| Model | SeqPrd accuracy | F1 | AUC | SeqAvg accuracy | SeqPrd AUC, same domain |\n" + "|---" * 6 + "|")
    for scored_on, env in envs.items():
        for fitted_for, other in envs.items():
            model = SeqPrd(other).model  # relabelled, since a model for the other rule set is rejected
            model = dataclasses.replace(model, about=model.about | {"env": SeqPrd(env).model.about["env"]})
            print_row(f"Shipped for {fitted_for}, on {scored_on}", env, model, tests[scored_on])
    env, test = envs["MultiWOZ-v0"], tests["MultiWOZ-v0"]
    val = Demonstrations.read(env, val_path)
    print_row("All components, with seed 1", env, SeqPrd.fit(env, val, seed=1), test)
    for switch, component in COMPONENTS.items():
        print_row(f"Without {component}", env, SeqPrd.fit(env, val, **{switch: False}), test)


if __name__ == "__main__":
    main(*(sys.argv[1:] or map(download_corpus, ("val", "test"))))
