import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reward_wrappers.payment import FORMS, Payment


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("sum", [0, 0.25, 0.5, 1]),
        ("contrast", [-3, -2, -1, 1]),
        ("log", [-16, -1.386294, -0.693147, 0]),
        ("logit", [-0.5, -1.098612 / 16, 0, 0.5]),
    ],
)
def test_each_form_matches_its_formula(form, expected):
    learned_rewards = Payment(2, 1, form, 1).shape_scores(np.array([0, 0.25, 0.5, 1]))
    np.testing.assert_allclose(learned_rewards, 2 * np.array(expected), atol=1e-5)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=9), st.sampled_from(FORMS))
def test_learned_reward_is_monotonic_in_score_and_at_most_weight(scores, form):
    learned_rewards = Payment(0.3, 1, form, 1).shape_scores(np.sort(scores))
    assert np.isfinite(learned_rewards).all()
    assert (np.diff(learned_rewards) >= -1e-12).all()
    assert learned_rewards.max() <= 0.3
