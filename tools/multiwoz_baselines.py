"""Print the results of the expert and a random policy on both MultiWOZ rule sets, and under tracking errors.

With corpus files, such as test.json.zip, also print how many of their goals load, and the results on those goals.
"""

import argparse
from pathlib import Path

import dialog_envs
from dialog_bench.reporting.tables import Table
from dialog_envs.multiwoz.corpus import read_goals
from dialog_envs.multiwoz.corpus.goal_reader import load_stored_goals

EPISODES = 10_000
ENV_IDS = ("MultiWOZConvLab-v0", "MultiWOZ-v0")
RESULT_COLUMNS = ["Success", "Truthful success", "Turns", "Unnamed bookings", "Early answers"]


def evaluate_policy(policy, env_id: str, **arguments) -> list[str]:
    result = dialog_envs.evaluate(policy, env_id, seed=0, **arguments)
    rates = (f"{result[metric]:.3f}" for metric in ("success_rate", "truthful_success_rate"))
    service_rates = (f"{result[metric]:.2f}" for metric in ("unnamed_booking_rate", "early_answer_rate"))
    return [*rates, f"{result.mean_turns:.2f}", *service_rates]


def create_policies(env_id: str) -> dict:
    return {"Random": dialog_envs.random_policy(env_id, seed=0), "Expert": dialog_envs.expert(env_id)}


def build_sampled_goal_table() -> Table:
    rows = [
        [env_id, name, 0, *evaluate_policy(policy, env_id, episodes=EPISODES)]
        for env_id in ENV_IDS
        for name, policy in create_policies(env_id).items()
    ]
    env_id = "MultiWOZ-v0"
    for rate in (0.15, 0.3):
        for name, options in (("Expert", {}), ("Expert that confirms constraints", {"error_rate": rate})):
            policy = dialog_envs.expert(env_id, **options)
            rows.append([env_id, name, rate, *evaluate_policy(policy, env_id, episodes=EPISODES, error_rate=rate)])
    return Table(["Env", "Policy", "Error rate", *RESULT_COLUMNS], rows)


def build_corpus_goal_table(paths: list[Path]) -> Table:
    rows = []
    for path in paths:
        stored_count = len(load_stored_goals(path))
        for env_id in ENV_IDS:
            goals = read_goals(path, grounded=env_id == "MultiWOZ-v0")
            rows += [
                [
                    path.name,
                    env_id,
                    f"{len(goals)} of {stored_count}",
                    name,
                    *evaluate_policy(policy, env_id, goals=goals),
                ]
                for name, policy in create_policies(env_id).items()
            ]
    return Table(["Corpus", "Env", "Goals loaded", "Policy", *RESULT_COLUMNS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="*", type=Path)
    arguments = parser.parse_args()
    print(build_sampled_goal_table().to_markdown())
    if arguments.corpus:
        print(build_corpus_goal_table(arguments.corpus).to_markdown())


if __name__ == "__main__":
    main()
