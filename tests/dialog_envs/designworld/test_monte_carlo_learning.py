"""Monte Carlo learning and policy tables."""

import numba
import numpy as np
import pytest

import dialog_envs
from dialog_envs.designworld import hand_written, monte_carlo, policy_table
from dialog_envs.designworld.table_formatting import REACHABLE_STATES
from tests.support.designworld_oracle import ACCEPT, ID, PROPOSE, RELEASE

DECAY_SETTINGS = {"epsilon": 0.6, "memory": 0.95}
requires_jit = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="runs tens of thousands of dialogs")


def evaluate_pair(first, second, **options):
    return dialog_envs.evaluate(first, ID, 2000, partner=second, **options).mean_return


def compute_return_gap(pair, name, **options):
    return evaluate_pair(*pair, **options) - evaluate_pair(hand_written(name), name, **options)


@requires_jit
@pytest.mark.parametrize(
    ("w2", "settings", "expected_policy"),
    [
        (0.3, {}, "unrestricted"),
        (0.5, {}, "alternating"),
        (0.5, DECAY_SETTINGS, "unrestricted"),
        (1.0, DECAY_SETTINGS, "alternating"),
    ],
)
def test_monte_carlo_converges_to_the_return_of_a_scripted_pair(w2, settings, expected_policy):
    assert abs(compute_return_gap(monte_carlo(0, w2=w2, **settings).policies, expected_policy, w2=w2)) < 0.25


def test_values_are_every_visit_averages_of_the_whole_return():
    # Every item is worth 4, so a return is 4 per accept less 0.5 per action, and the visits give those counts.
    options = {"min_value": 4, "max_value": 4, "preferences": 0, "w2": 0.5}
    pair = monte_carlo(3, epochs=1, dialogs=1, epsilon=0.8, **options)
    assert pair.visits.max() > 1
    assert pair.visits[..., ACCEPT].sum() == 5
    assert pair.returns.tolist() == [20 - 0.5 * pair.visits.sum()]
    np.testing.assert_allclose(pair.values, np.where(pair.visits > 0, pair.returns[0], 0))

    options |= {"max_actions": 1}
    pair = monte_carlo(0, epochs=3, dialogs=10, memory=0.5, **options)
    assert pair.visits[0, 0, [PROPOSE, RELEASE]].sum() == 10 * (1 + 0.5 + 0.25) == pair.visits.sum()


def test_monte_carlo_is_determined_by_its_seed():
    first, repeated, other = (monte_carlo(seed, epochs=2, dialogs=5) for seed in (0, 0, 1))
    np.testing.assert_equal(first.values, repeated.values)
    assert not np.array_equal(first.values, other.values)


@requires_jit
def test_reachable_states_match_visited_states():
    visits = monte_carlo(0, epochs=20).visits
    assert sorted(REACHABLE_STATES) == np.flatnonzero(visits.sum(axis=(0, 2))).tolist()


def test_policy_table_shows_progress_ranges_and_illegal_actions():
    class ProgressPolicy:
        def predict(self, observations):
            return np.where(observations[:, 5:].argmax(axis=1) >= 3, ACCEPT, RELEASE), None

    table = policy_table({"restricted": hand_written("restricted", 1), "by progress": ProgressPolicy()})
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    assert len(rows) == 2 + 14
    assert rows[0][5:] == ["restricted", "by progress"]
    assert ["-", "-", "-", "-", "-", "release", "release (0-2), accept* (3-4)"] in rows
    assert ["yes", "-", "yes", "yes", "-", "inform", "release (0-2), accept (3-4)"] in rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"epochs": 0}, "epochs must be"),
        ({"dialogs": 10**7}, "dialogs must be"),
        ({"epsilon": 80}, "epsilon must be from 0 to 1"),
        ({"memory": -1}, "memory must be from 0 to 1"),
        ({"seed": -1}, "seed must be"),
        ({"partner": "random"}, "partner='random' is not allowed"),
        ({"w3": 1}, "Unknown option 'w3'"),
    ],
)
def test_monte_carlo_error_names_the_invalid_argument(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        monte_carlo(**arguments)
