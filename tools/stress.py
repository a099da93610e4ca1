"""Random steps on every env with Numba's bounds checks on and varied options.

It fails on any error, on an observation outside its space, and if memory grows.

python tools/stress.py [STEPS_PER_ENV [ENV_ID ...]]
"""

import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # read when Numba is imported

import resource
import sys

import gymnasium as gym
import numpy as np

import dialog_envs
from dialog_envs.schema_dialog import Domain

N_ENVS = 500
MAX_GROWTH_KIB = 4096
EVERY_DOMAIN = {
    "taxi": {"info": {"departure": "home", "destination": "work", "leaveAt": "9:00"}, "reqt": ["phone", "car type"]},
    "hotel": {
        "info": {"stars": "4"},
        "reqt": ["address", "type"],
        "book": {"people": "2", "day": "monday", "stay": "1"},
    },
    "restaurant": {"info": {"food": "thai"}, "fail_info": {"food": "martian"}, "book": {"time": "19:00"}},
    "attraction": {"info": {"area": "west"}, "reqt": ["address", "entrance fee", "name", "phone", "postcode", "type"]},
    "train": {"info": {"day": "friday"}, "reqt": ["arriveBy", "duration", "price"], "book": {"people": "1"}},
    "hospital": {"info": {"department": "neurology"}, "reqt": ["phone", "address"]},
    "police": {"reqt": ["address", "phone", "postcode"]},
}
GUESSWHAT = [
    {},
    {"rounds": 1, "answer_noise": 0.0, "objective": "mixed"},
    {"rounds": 12, "answer_noise": 0.5, "observation": "raw", "p_nc": 1.0},
    {"ask_only": True, "objective": "cooperation", "deceivers": "spam"},
    {"seat": "answerer"},
]
WIDE_TABLE = {"name": range(3000)} | {
    f"c{count}": [row * row % count for row in range(3000)] for count in range(3, 313, 10)
}
WIDE_SLOTS = list(WIDE_TABLE)[1:]
WIDE_DOMAIN = Domain(
    name="wide",
    table=WIDE_TABLE,
    key="name",
    constraints=WIDE_SLOTS,
    requestable=WIDE_SLOTS,
    comparisons={WIDE_SLOTS[-2]: "at_most", WIDE_SLOTS[-1]: "at_least"},
)
WIDE_GOAL = {"wide": {"info": {slot: cells[77] for slot, cells in WIDE_TABLE.items()}, "reqt": WIDE_SLOTS}}
SCHEMA_DIALOG = [
    {},
    {"error_rate": 0.9, "user": "unfriendly", "reward": "sparse", "legal_rate": 0.9},
    {"error_rate": 0.2, "slot_count": 32, "legal_rate": 0.99},
]
OPTIONS = {
    "MultiWOZSchema-v0": [*SCHEMA_DIALOG, {"error_rate": 0.3, "goal": EVERY_DOMAIN, "legal_rate": 0.99}],
    "SchemaDialog-v0": [
        *SCHEMA_DIALOG,
        {"domains": [WIDE_DOMAIN, "taxi"], "slot_count": 32, "error_rate": 0.1, "legal_rate": 0.97},
        {"domains": WIDE_DOMAIN, "slot_count": 32, "initiative": 1.0, "goal": WIDE_GOAL, "legal_rate": 0.97},
    ],
    "MultiWOZ-v0": [
        {},
        {"error_rate": 1.0, "patience": 100},
        {"error_rate": 0.3, "max_slots": 1, "patience": 100, "goal": EVERY_DOMAIN},
        {"domains": ["taxi", "police", "hospital"], "patience": 2, "float_observations": True},
    ],
    "MultiWOZConvLab-v0": [{}, {"goal": EVERY_DOMAIN}],
    "DesignWorld-v0": [
        {},
        {"seat": "random", "partner": "random", "max_actions": 7},
        {"seat": 1, "partner": "restricted", "colours": 1, "types": 5, "preferences": 10, "unwanted_share": 0.0},
        {"colours": 8, "types": 8, "plan_size": 10, "preferences": 0, "reward": "final"},
    ],
    "GuessWhat-v0": GUESSWHAT,
    "GuessWhatNonCoop-v0": GUESSWHAT,
}


def get_peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run_random_steps(env_id: str, options: dict, steps: int) -> int:
    """Return the growth of the peak memory, in KiB, after the first tenth of the steps.

    Besides the env's options, `options` can have a `goal`, and `legal_rate`: the fraction of actions that are drawn
    from the legal ones, without which a task that limits redundant acts would have only short dialogs.
    """
    reset_options = {"goal": options["goal"]} if "goal" in options else None
    envs = gym.make_vec(
        env_id, N_ENVS, **{name: value for name, value in options.items() if name not in ("goal", "legal_rate")}
    )
    generator, rounds = np.random.default_rng(0), -(-steps // N_ENVS)
    for round_index in range(rounds):
        if round_index % 100 == 0:
            envs.reset(seed=None if round_index else 0, options=reset_options)
        actions = generator.integers(envs.single_action_space.n, size=N_ENVS)
        if "legal_rate" in options:
            masks = envs.action_masks()
            legal_actions = (generator.random(masks.shape, np.float32) + masks).argmax(axis=1)
            actions = np.where(generator.random(N_ENVS) < options["legal_rate"], legal_actions, actions)
        observations, rewards, *_ = envs.step(actions)
        if observations not in envs.observation_space or not np.isfinite(rewards).all():
            sys.exit(f"{env_id} {options}: an observation is outside its space, or a reward is not finite.")
        if round_index % 10 == 0 and not envs.action_masks().any(axis=1)[~envs._batch.rows["over"]].all():
            sys.exit(f"{env_id} {options}: a mask hides every action.")
        if round_index == rounds // 10:
            baseline_kib = get_peak_kib()
    return get_peak_kib() - baseline_kib


def main() -> None:
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    for env_id in sys.argv[2:] or dialog_envs.env_ids():
        variants = OPTIONS.get(env_id, [{}])
        growth = max(run_random_steps(env_id, options, steps // len(variants)) for options in variants)
        print(
            f"{env_id}: {steps:,} steps under {len(variants)} sets of options; memory grew by {growth} KiB.", flush=True
        )
        if growth > MAX_GROWTH_KIB:
            sys.exit(f"{env_id} leaks memory.")


if __name__ == "__main__":
    main()
