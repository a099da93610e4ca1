import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from reward_wrappers import FrozenModel, OffGAN, SeqAvg, SeqPrd
from tests.support import toy_env


@given(st.lists(st.floats(-30, 30, width=32), min_size=3, max_size=3))
def test_level_scores_match_equation_10(models, logits):
    fitted = models[SeqPrd.kind]
    constant = np.zeros_like(fitted.discriminator)
    constant[:, -1, 0] = logits
    model = FrozenModel(fitted.kind, fitted.encoder, constant, fitted.familiar, fitted.about)
    y_d, y_a, y_s = expit(logits)
    for reward, tau in ((SeqPrd, 20), (SeqAvg, 50)):
        r_a = y_a * expit(tau * (y_d - 0.5))
        r_s = y_s * expit(tau * (r_a - 0.5))
        expected = {"domain": y_d, "act": r_a, "slot": r_s, "score": r_s if tau == 20 else (y_d + r_a + r_s) / 3}
        scores = reward(toy_env.Cue(), model=model).level_scores(np.eye(8, dtype=np.int8)[0], 2)
        assert scores == pytest.approx(expected, abs=1e-6)


def test_level_score_depends_only_on_action_class_at_that_level(models, demonstrations):
    env = SeqPrd(toy_env.Cue(), model=models[SeqPrd.kind])
    by_action = [env.level_scores(demonstrations.observations[0], action)["domain"] for action in range(6)]
    assert by_action[:3] == [by_action[0]] * 3
    assert abs(by_action[0] - by_action[3]) > 0.5


def test_all_actions_score_zero_in_state_with_undemonstrated_feature(frozen_reward, demonstrations):
    observation = demonstrations.observations[0].copy()
    assert frozen_reward.level_scores(observation, demonstrations.actions[0])["score"] > 0.5
    observation[-1] = 1
    assert frozen_reward.level_scores(np.tile(observation, (6, 1)), np.arange(6))["score"].max() < 1e-3


@pytest.fixture(params=[OffGAN, SeqAvg, SeqPrd])
def frozen_reward(request, models):
    return request.param(toy_env.Cue(), model=models[request.param.kind])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.lists(st.floats(width=32), min_size=8, max_size=8))
def test_any_observation_gives_probability_or_error(models, values):
    try:
        scores = SeqPrd(toy_env.Cue(), model=models[SeqPrd.kind]).level_scores(np.array(values), 0)
    except ValueError as error:
        assert "NaN or infinity" in str(error)
        assert not np.abs(values).max() < 1e30
    else:
        assert all(0 <= score <= 1 for score in scores.values())


def test_level_scores_rejects_invalid_pairs(frozen_reward):
    with pytest.raises(ValueError, match="from 0 to 5"):
        frozen_reward.level_scores(np.zeros(8), 6)
    with pytest.raises(TypeError, match="integers"):
        frozen_reward.level_scores(np.zeros(8), 1.5)
    with pytest.raises(ValueError, match=r"shape \(7,\)"):
        frozen_reward.level_scores(np.zeros(7), 0)
    with pytest.raises(ValueError, match="does not match"):
        frozen_reward.level_scores(np.zeros((3, 8)), [0, 1])
