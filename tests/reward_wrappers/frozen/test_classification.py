import gymnasium as gym
import numpy as np
import pytest

from reward_wrappers import Demonstrations, OffGAN, SeqAvg, SeqPrd
from reward_wrappers.frozen.classification import ClassifierScores, score_pairs
from tests.support import toy_env
from tests.support.sizes import JIT


def test_metrics_match_their_definitions():
    positives, negatives = np.array([0.91, 0.81, 0.51, 0.21]), np.array([0.71, 0.61, 0.21, 0.01])
    assert ClassifierScores(positives, negatives).compute_metrics() == pytest.approx(
        {
            "accuracy": 5 / 8,
            "precision": 3 / 5,
            "recall": 3 / 4,
            "f1": 2 / 3,
            "auc": (4 + 4 + 2 + 1.5) / 16,  # the negatives below each positive; a tie counts as half
            "js": 3 / 4 * np.log(2),  # Three quarters of each histogram are in bins of its own.
        }
    )


def test_negatives_come_from_requested_domain(models, demonstrations):
    env = SeqPrd(toy_env.Cue(), model=models[SeqPrd.kind])
    same, other = (score_pairs(env, demonstrations, negatives) for negatives in ("same-domain", "other-domain"))
    assert (same["domain"].positives == same["domain"].negatives).all()
    assert (same["slot"].positives != same["slot"].negatives).all()
    assert other["domain"].compute_metrics()["accuracy"] == 1


@pytest.mark.parametrize("env_id", ["MultiWOZ-v0", "MultiWOZConvLab-v0"])
def test_shipped_models_reach_published_accuracy(shared_data, env_id):
    test_set = Demonstrations.read(gym.make(env_id), shared_data / "multiwoz" / "test.json.zip")
    if not JIT:
        test_set = {name: array[::10] for name, array in test_set.get_arrays().items()}
    for reward, published in ((OffGAN, 0.80), (SeqAvg, 0.88), (SeqPrd, 0.87)):
        env = reward(gym.make(env_id))
        assert env.model.about["demonstrations"].startswith("val.json.zip")
        metrics = score_pairs(env, test_set)["score"].compute_metrics()
        assert min(metrics["accuracy"], metrics["f1"]) >= published
