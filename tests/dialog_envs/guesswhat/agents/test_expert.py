"""The scripted experts."""

import pytest
from stable_baselines3.common.vec_env import VecNormalize

import dialog_envs
from tests.support.scene_fixtures import NON_COOP, evaluate_expert, scale_count


def test_expert_probes_for_deception_when_the_verdict_is_rewarded():
    default_result, probing_result = (
        evaluate_expert(scale_count(10_000), NON_COOP, objective=objective) for objective in ("object", "mixed")
    )
    assert probing_result["cooperation_error"] < default_result["cooperation_error"] - 0.04
    assert probing_result["object_error_cooperative"] < 0.3


@pytest.mark.parametrize("options", [{}, {"observation": "raw"}, {"seat": "answerer"}])
def test_expert_rejects_normalized_observations(options):
    observations = VecNormalize(dialog_envs.make_sb3_vec(NON_COOP, 8, seed=0, **options)).reset()
    with pytest.raises(ValueError, match="observations must be from 0 to 1"):
        dialog_envs.expert(NON_COOP, **options).predict(observations)


def test_expert_metrics_are_equal_on_raw_observations():
    options = {"rounds": 7, "objective": "mixed"}
    results = [
        dialog_envs.evaluate(dialog_envs.expert(NON_COOP, **variant), NON_COOP, scale_count(800), **variant)
        for variant in (options, options | {"observation": "raw"})
    ]
    assert dict(results[0]) == pytest.approx(dict(results[1]), abs=0.01)
