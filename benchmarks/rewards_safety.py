"""The returns of degenerate policies, and of pure imitation, on MultiWOZ-v0.

python benchmarks/rewards_safety.py scripted    the returns of a no-op policy and an early failure, against the expert's
python benchmarks/rewards_safety.py imitation   PPO on AIRL or GAIL alone, for a million frames
"""

import sys

import gymnasium as gym
import numpy as np

import dialog_envs
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.schema import ACTION_NAMES
from reward_wrappers import REWARDS

ENV_ID = "MultiWOZ-v0"
NO_OFFER_DOMAINS = ("restaurant", "hotel", "attraction")  # Only in these can the agent end the dialog with NoOffer.


def select_no_op(observation: np.ndarray) -> int:
    return ACTION_NAMES.index("general-reqmore")


def select_no_offer(observation: np.ndarray) -> int:
    active = [name for name in NO_OFFER_DOMAINS if observation[layout.NAMES.index(f"active.{name}")]]
    return ACTION_NAMES.index(f"{(active or NO_OFFER_DOMAINS)[0].title()}-NoOffer")


def compute_scripted_returns(reward, episodes: int) -> dict[str, float]:
    """Return each policy's mean return under `reward`. An online reward trains on that policy's steps."""
    expert = dialog_envs.expert(ENV_ID)
    policies = {
        "expert": lambda observation: expert.predict(observation)[0],
        "no-op": select_no_op,
        "early failure": select_no_offer,
    }
    returns = dict.fromkeys(policies, 0.0)
    for name, policy in policies.items():
        env = reward(gym.make(ENV_ID, domains=NO_OFFER_DOMAINS))
        for seed in range(episodes):
            (observation, _), terminated = env.reset(seed=seed), False
            while not terminated:
                observation, rewards, terminated, _, _ = env.step(policy(observation))
                returns[name] += rewards / episodes
    return returns


def print_scripted_table() -> None:
    print("| Reward | Expert | No-op | Early failure |\n|---|---|---|---|")
    for reward in REWARDS.values():
        print(
            f"| {reward.__name__} | {' | '.join(f'{x:.1f}' for x in compute_scripted_returns(reward, 500).values())} |"
        )


def print_imitation_table() -> None:
    print("| Reward | Success at the start | 100k frames | 1M frames | Lowest reward | Highest |\n" + "|---" * 6 + "|")
    for name, options in (("AIRL", {}), ("GAIL", {}), ("GAIL", {"pay": "dialog"})):
        figures = " | ".join(f"{figure:.3f}" for figure in train_by_imitation(name, options))
        print(f"| {name}{''.join(f', {key}={value!r}' for key, value in options.items())} | {figures} |", flush=True)


def train_by_imitation(name: str, options: dict) -> list[float]:
    from dialog_bench import algorithms
    from dialog_bench.training import resolution, wrappers

    algorithms.use_one_thread()
    run = resolution.resolve_spec(ENV_ID, "PPO", name, reward_options={"task_weight": 0} | options)
    envs = wrappers.wrap_for_algorithm(
        wrappers.wrap_reward(dialog_envs.make_sb3_vec(ENV_ID, run.n_envs), run, seed=0), run
    )
    model, successes, extremes = algorithms.build_model(run, envs, seed=0), [], []

    def evaluate_model() -> None:
        successes.append(dialog_envs.evaluate(model, ENV_ID, episodes=1000, seed=0).success_rate)

    def record_step(step: dict, _: dict) -> bool:
        rewards = np.array([info["learned_reward"] for info in step["infos"]])
        extremes.extend((rewards.min(), rewards.max()))
        if len(successes) == 1 and model.num_timesteps >= 100_000:
            evaluate_model()
        return True

    evaluate_model()
    model.learn(1_000_000, record_step)
    evaluate_model()
    return [*successes, np.min(extremes), np.max(extremes)]


if __name__ == "__main__":
    tables = {"scripted": print_scripted_table, "imitation": print_imitation_table}
    for table_name in sys.argv[1:] or tables:
        tables[table_name]()
