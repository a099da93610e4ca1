"""The expert of the schema-driven tasks at each level of difficulty, and on third-party domains.

python tools/schema_baselines.py [SOURCE ...]

Each source is a PyDial `*-rules.json`, or a directory with one split of Schema-Guided Dialogue.
"""

import sys
from pathlib import Path

import dialog_envs
from dialog_envs.schema_dialog import load_domain, load_sgd_domains

LEVELS = [{"error_rate": rate, "user": user} for user in ("standard", "unfriendly") for rate in (0, 0.15, 0.3)]


def evaluate_expert(env_id: str, **options) -> dialog_envs.Evaluation:
    return dialog_envs.evaluate(dialog_envs.expert(env_id, **options), env_id, 10_000, **options)


def main() -> None:
    print("| User | Error rate | `MultiWOZSchema-v0` | `SchemaDialog-v0` |\n" + "| --- " * 4 + "|")
    for options in LEVELS:
        results = [evaluate_expert(env_id, **options) for env_id in ("MultiWOZSchema-v0", "SchemaDialog-v0")]
        cells = " | ".join(f"{result.success_rate:.3f} in {result.mean_turns:.1f} turns" for result in results)
        print(f"| {options['user']} | {options['error_rate']} | {cells} |")
    print("\n| Source | Domains | Rows | Slots | Lowest success |\n" + "| --- " * 5 + "|")
    for path in map(Path, sys.argv[1:]):
        domains = load_sgd_domains(path) if path.is_dir() else [load_domain(path)]
        rates = [evaluate_expert("SchemaDialog-v0", domains=domain, slot_count=32).success_rate for domain in domains]
        row_count, slot_count = sum(domain.row_count for domain in domains), max(len(each.slots) for each in domains)
        print(f"| {path.name} | {len(domains)} | {row_count:,} | {slot_count} | {min(rates):.3f} |")


if __name__ == "__main__":
    main()
