"""The frames that PPO needs to reach 0.9 success on `MultiWOZSchema-v0` with `reward="sparse"`, under each reward.

Every reward gets the same search: the same 32 random settings on seed 100, of which the best 6 also run on seeds 101
and 102. The best of those then runs on seeds 0 to 4. The settings of a learned reward include its weight.

python benchmarks/schema_sparse_reward.py [REWARD ...]
"""

import random
import statistics
import sys

from dialog_bench.algorithms import use_one_thread
from dialog_bench.training.resolution import resolve_spec
from dialog_bench.training.trainer import train_model

TARGET, MAX_FRAMES, EVALUATION_INTERVAL = 0.9, 100_000, 2000
TRIAL_COUNT, FINALIST_COUNT = 32, 6
SEARCH_SPACE = {
    "gamma": [0.3, 0.5, 0.7, 0.85],
    "gae_lambda": [0.3, 0.6, 0.9],
    "learning_rate": [0.004, 0.008],
    "n_steps": [4, 8, 16],
    "n_epochs": [4, 6, 10],
    "ent_coef": [0.03, 0.06, 0.1, 0.15],
    "weight": [0.02, 0.2, 0.5],
}


def count_frames_to_target(reward: str, settings: dict, seed: int, max_frames: int = MAX_FRAMES) -> float:
    """Return the frames at the first of two consecutive evaluations at the target, or infinity."""
    overrides = {name: value for name, value in settings.items() if name != "weight"}
    if reward != "Vanilla":
        overrides["reward_options"] = {"weight": settings["weight"], **settings.get("reward_options", {})}
    fields = {"frames": max_frames, "eval_every": EVALUATION_INTERVAL, "eval_episodes": 500}
    spec = resolve_spec(
        "MultiWOZSchema-v0", "PPO", reward, seed, env_options={"reward": "sparse"}, **fields, **overrides
    )
    curve: list[dict] = []

    def has_reached_target() -> bool:
        return len(curve) > 1 and min(point["success_rate"] for point in curve[-2:]) >= TARGET

    is_finished = train_model(spec, curve.append, should_stop=has_reached_target).is_finished
    return float("inf") if is_finished else curve[-3]["frames"]  # Stopping evaluates once more.


def search_settings(reward: str) -> dict:
    generator, trials = random.Random(0), []
    for _ in range(TRIAL_COUNT):
        settings = {name: generator.choice(values) for name, values in SEARCH_SPACE.items()}
        # A trial that is slower than every finalist so far cannot become one.
        cutoff = trials[FINALIST_COUNT - 1][0] if len(trials) >= FINALIST_COUNT else MAX_FRAMES
        max_frames = int(min(cutoff + 2 * EVALUATION_INTERVAL, MAX_FRAMES))
        trials.append((count_frames_to_target(reward, settings, 100, max_frames), settings))
        trials.sort(key=lambda trial: trial[0])
    totals = [
        frames + sum(min(count_frames_to_target(reward, settings, seed), MAX_FRAMES) for seed in (101, 102))
        for frames, settings in trials[:FINALIST_COUNT]
    ]
    return trials[totals.index(min(totals))][1]


def format_frames(frames: float) -> str:
    return f"{frames / 1000:.0f}k" if frames <= MAX_FRAMES else f"over {MAX_FRAMES // 1000}k"


def main() -> None:
    use_one_thread()
    print("| Reward | Frames to 0.9, median | Seeds 0 to 4 | Settings |\n" + "| --- " * 4 + "|")
    for reward in sys.argv[1:] or ["Vanilla", "SeqPrd", "OffGAN", "SeqAvg", "GAIL", "AIRL"]:
        settings = search_settings(reward)
        frames = [count_frames_to_target(reward, settings, seed) for seed in range(5)]
        values = ", ".join(
            f"{name} {value}" for name, value in settings.items() if (name, reward) != ("weight", "Vanilla")
        )
        seeds = ", ".join(map(format_frames, frames))
        print(f"| {reward} | {format_frames(statistics.median(frames))} | {seeds} | {values} |", flush=True)


if __name__ == "__main__":
    main()
