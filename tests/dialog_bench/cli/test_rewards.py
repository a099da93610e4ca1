import json
from pathlib import Path

import gymnasium as gym
import pytest

from reward_wrappers import OffGAN, SeqAvg
from tests.dialog_bench.helpers import list_names, raise_signal_on_call, read_tree
from tests.support import toy_env


@pytest.fixture
def toy_env_id():
    gym.register("Cue-v0", toy_env.Cue, disable_env_checker=True)
    yield "Cue-v0"
    del gym.registry["Cue-v0"]


def test_fitted_model_separates_actions_on_a_third_party_env(bench, toy_env_id):
    toy_env.record_demonstrations("multi").save("expert.safetensors")
    arguments = ["--env", toy_env_id, "-o", "kind=multi", "--demonstrations", "expert.safetensors"]
    levels = f"action_levels={json.dumps(toy_env.LEVELS)}"
    fit_command = ["fit-reward", "models", *arguments, "--reward", "seqavg", "--set", "updates=60", "--set", levels]
    bench(*fit_command).assert_success()
    assert SeqAvg(toy_env.Cue("multi"), model="models").model.about["action_levels"][4] == [1, 1, 4]
    bench(*fit_command).assert_error("--overwrite")

    score_command = ["score-reward", *arguments, "--model", "models"]
    result = bench(*score_command, "--json", "--plot", "scores.png").parse_json()
    assert list(result["rewards"]) == ["SeqAvg", "SeqPrd", "SeqPrd: domain", "SeqPrd: act", "SeqPrd: slot"]
    assert (result["pairs"], result["rewards"]["SeqPrd"]["accuracy"]) == (300, 1)
    assert result["env_options"] == {"kind": "multi"}
    assert Path("scores.png").read_bytes().startswith(b"\x89PNG")
    assert "| SeqPrd: domain | 0.500 |" in bench(*score_command, "--negatives", "same-domain").assert_success()


def test_shipped_models_score_expert_actions_higher(bench):
    metrics = bench("score-reward", "--env", "multiwoz-v0", "--episodes", 10, "--json").parse_json()["rewards"]
    assert min(metrics[name]["auc"] for name in ("OffGAN", "SeqAvg", "SeqPrd")) > 0.75


def test_signal_ends_fitting_after_the_current_model_is_saved(bench, monkeypatch):
    raise_signal_on_call(monkeypatch, OffGAN, "fit", 1)
    assert bench("fit-reward", "models", "--episodes", 10, "--set", "updates=2").exit_code == 130
    assert list_names(Path("models")) == ["offgan.safetensors"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--env", "Nowhere-v0"], "Cannot make the env"),
        (["--env", "Pendulum-v1"], "Discrete"),
        (["--env", "CartPole-v1"], "expert"),
        (["--reward", "GAIL"], "frozen reward"),
        (["--demonstrations", "absent.json"], "absent.json"),
        (["--episodes", "2", "--set", "epochs=3"], "epochs"),
    ],
)
def test_invalid_argument_is_reported_and_nothing_is_written(bench, arguments, message):
    bench("fit-reward", "models", *arguments).assert_error(message)
    assert not read_tree(Path())
