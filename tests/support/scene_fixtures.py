"""Scenes and helpers that the GuessWhat tests share."""

import json

import gymnasium as gym

import dialog_envs
from tests.support.sizes import JIT

ID, NON_COOP = "GuessWhat-v0", "GuessWhatNonCoop-v0"

# Three people and a dog in 300 × 200 pixels. Centres: (40, 100), (160, 30), (270, 170), (120, 150).
PARK = {
    "width": 300,
    "height": 200,
    "objects": [
        {"category": "person", "bbox": [10, 20, 60, 160]},
        {"category": "person", "bbox": [155, 20, 10, 20]},
        {"category": "person", "bbox": [250, 150, 40, 40]},
        {"category": "dog", "bbox": [100, 130, 40, 40]},
    ],
}


def scale_count(count):
    """Return `count`, reduced if the JIT is disabled."""
    return count if JIT else max(count // 40, 20)


def compute_tolerance(count):
    """Return an upper bound on four standard errors of a rate."""
    return 2 / count**0.5


def ask_question(env, name):
    """Ask a question by its name, and return the answer."""
    env.step(env.action_names.index(name))
    return env.transcript()[-1].acts[0][1]


def play_rounds(rounds, seed=0, reset_options=None, **options):
    """Return a PettingZoo env after the given (question name, answer) pairs."""
    env = dialog_envs.make_aec(NON_COOP, **options)
    env.reset(seed=seed, options=reset_options)
    for question, answer in rounds:
        env.step(env.action_names.index(question))
        env.step(["yes", "no", "n/a"].index(answer))
    return env


def label_observation(env, observation):
    return dict(zip(env.observation_names, observation.tolist(), strict=True))


def make_game(target=12, qas=(("Is it a person?", "Yes"), ("is it red", "no"), ("On the left side?", "N/A"))):
    """Return PARK as a line of the GuessWhat?! corpus."""
    objects = [
        {"id": 10 + index, "category_id": 18 if annotation["category"] == "dog" else 1, "area": 90.0, **annotation}
        for index, annotation in enumerate(PARK["objects"])
    ]
    qas = [{"question": question, "answer": answer} for question, answer in qas]
    image = {"width": 300, "height": 200}
    return {"id": 1, "image": image, "qas": qas, "object_id": target, "status": "success", "objects": objects}


def write_lines(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def evaluate_expert(count, env_id=ID, **options):
    return dialog_envs.evaluate(dialog_envs.expert(env_id, **options), env_id, count, **options)


def make_park_env(target, answerer="cooperative", env_id=NON_COOP, **options):
    env = gym.make(env_id, **{"answer_noise": 0} | options)
    env.reset(seed=0, options={"scene": PARK, "target": target, "answerer": answerer})
    return env
