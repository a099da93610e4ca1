"""Seconds from a new process to its first step, from a copy of the package that starts with no cache.

python benchmarks/startup.py [ENV_ID ...]
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import dialog_envs

ENV_IDS = ["MultiWOZ-v0", "DesignWorld-v0", "GuessWhat-v0", "SchemaDialog-v0"]  # The other IDs share these caches.
FIRST_STEP_SCRIPT = "import gymnasium as gym; env = gym.make({!r}); env.reset(seed=0); env.step(0)"


def measure_cpu_seconds(arguments: list[str], directory: str | None = None) -> float:
    def get_child_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = get_child_cpu_seconds()
    subprocess.run([sys.executable, *arguments], cwd=directory, check=True, capture_output=True)
    return get_child_cpu_seconds() - before


def measure_median_seconds(arguments: list[str], directory: str | None = None) -> float:
    return statistics.median(measure_cpu_seconds(arguments, directory) for _ in range(5))


def main() -> None:
    print("| Start-up | First time | Later |\n| --- | --- | --- |")
    print(f"| CartPole-v1 | | {measure_median_seconds(['-c', FIRST_STEP_SCRIPT.format('CartPole-v1')]):.2f} s |")
    for env_id in sys.argv[1:] or ENV_IDS:
        with tempfile.TemporaryDirectory() as directory:
            package = Path(dialog_envs.__file__).parent
            shutil.copytree(package, Path(directory, package.name), ignore=shutil.ignore_patterns("__pycache__"))
            script = ["-c", FIRST_STEP_SCRIPT.format(f"dialog_envs:{env_id}")]
            cold_seconds = measure_cpu_seconds(script, directory)
            print(f"| {env_id} | {cold_seconds:.1f} s | {measure_median_seconds(script, directory):.2f} s |")
    print(f"| `dialog-bench --help` | | {measure_median_seconds(['-m', 'dialog_bench.cli', '--help']):.2f} s |")


if __name__ == "__main__":
    main()
