"""Loading time, speed and memory of `SchemaDialog-v0` on CSV files of growing size.

python benchmarks/schema_table_size.py
"""

import csv
import tempfile
import time
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import compare_with_cartpole, record_actions

import dialog_envs

ENV_ID = "SchemaDialog-v0"
VALUE_COUNTS = {"brand": 40, "colour": 12, "size": 6, "city": 300, "material": 5, "condition": 2}
ENV_COUNT = 100


def write_catalogue(path: Path, row_count: int) -> None:
    """Write 12 columns, from which six equality constraints and two comparisons are inferred."""
    generator = np.random.default_rng(row_count)
    columns = {"name": [f"item {index}" for index in range(row_count)]}
    for slot, count in VALUE_COUNTS.items():
        columns[slot] = [f"{slot} {index}" for index in (count * generator.random(row_count) ** 2).astype(int)]
    columns["price"] = [f"{price:.2f}" for price in generator.lognormal(4, 1, row_count)]
    columns["rating"] = [f"{rating:.1f}" for rating in generator.uniform(1, 5, row_count)]
    for slot in ("phone", "address", "code"):
        columns[slot] = [f"{slot} {number}" for number in generator.integers(10**9, size=row_count)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def measure_bytes_per_env(path: Path) -> float:
    tracemalloc.start()
    envs = [gym.make(ENV_ID, domains=path) for _ in range(ENV_COUNT)]
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / len(envs)


def main() -> None:
    gym.make(ENV_ID)  # loads the compiled code
    print("| Rows | First `gym.make` | Random | Expert | Expert's success | Memory for each further env |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as directory:
        for row_count in (1000, 10_000, 100_000):
            write_catalogue(path := Path(directory, f"items{row_count}.csv"), row_count)
            start_time = time.process_time()
            env = gym.make(ENV_ID, domains=path)
            cells = [f"{row_count:,}", f"{time.process_time() - start_time:.2f} s"]
            for policy in (dialog_envs.random_policy(ENV_ID, 0), env.task.expert()):
                speed, ratio = compare_with_cartpole(env, record_actions(env, policy, 10_000))
                cells.append(f"{ratio:.1f}× ({speed / 1000:.0f}k/s)")
            success_rate = dialog_envs.evaluate(env.task.expert(), ENV_ID, domains=path).success_rate
            cells += [f"{success_rate:.3f}", f"{measure_bytes_per_env(path) / 1000:.0f} kB"]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
