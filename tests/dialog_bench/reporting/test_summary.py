import math

import numpy as np
import pytest
from scipy import stats

from dialog_bench.reporting import summary
from dialog_bench.reporting.result_tables import format_estimate
from tests.dialog_bench.reporting.run_factory import make_run


def test_target_is_reached_at_the_first_of_three_consecutive_points():
    run = make_run([0, 0.96, 0.9, 0.95, 0.97, 1, 1])
    assert summary.count_frames_to_target(run, 0.95) == 300
    assert summary.count_frames_to_target(run, 0.99) == math.inf


def test_area_is_the_mean_success_rate_over_frames():
    assert summary.compute_area(make_run([0, 1, 1])) == 0.75


def test_runs_with_different_settings_need_different_labels():
    with pytest.raises(ValueError, match="differ in frames"):
        summary.group_runs([make_run([0]), make_run([0], seed=1, frames=7)])
    assert len(summary.group_runs([make_run([0]), make_run([0], frames=7, label="short")])) == 2


def test_runs_of_different_versions_are_averaged_only_on_request():
    runs = [make_run([0]), make_run([1], seed=1, source="b")]
    assert len({group.name for group in summary.group_runs(runs)}) == 2
    assert [group.runs for group in summary.group_runs(runs, merge_versions=True)] == [runs]
    with pytest.raises(ValueError, match="two versions"):
        summary.group_runs([*runs, make_run([1], source="b")], merge_versions=True)


@pytest.mark.parametrize(("rate", "successes"), [(1.0, 3000), (0.0, 0), (0.5, 1500)])
def test_interval_of_tied_seeds_is_the_exact_binomial_interval(rate, successes):
    group = summary.Group([make_run([rate], seed) for seed in range(3)])
    assert group.compute_final_interval("success_rate") == pytest.approx(
        stats.binomtest(successes, 3000).proportion_ci()
    )
    assert group.compute_final_interval("mean_turns") == pytest.approx((5 - 0.01 / 3**0.5, 5 + 0.01 / 3**0.5))


def test_rounding_does_not_collapse_an_interval():
    group = summary.Group([make_run([1.0], seed, eval_episodes=5000) for seed in range(5)])
    assert format_estimate(group, "success_rate", 3) == "1.000 [0.999, 1.000]"


@pytest.mark.parametrize("seed_count", [2, 3, 5])
@pytest.mark.parametrize(
    ("rate", "seed_deviation", "dialog_count"), [(0.999, 0, 1000), (0.9, 0, 20), (0.9, 0.01, 1000), (0.5, 0.1, 1000)]
)
def test_success_interval_covers_the_true_rate(rate, seed_deviation, dialog_count, seed_count):
    generator = np.random.default_rng(0)
    seed_rates = generator.normal(rate, seed_deviation, (2000, seed_count)).clip(0, 1)
    samples = generator.binomial(dialog_count, seed_rates) / dialog_count
    intervals = np.array([summary.compute_success_interval(sample, dialog_count) for sample in samples])
    coverage = np.mean((intervals[:, 0] <= rate) & (rate <= intervals[:, 1]))
    assert coverage >= 0.94  # 0.95 minus two standard errors of the simulation
