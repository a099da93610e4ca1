import json
import subprocess
import sys

import gymnasium as gym
import pytest
from stable_baselines3 import PPO

from dialog_envs import ExportedPolicy
from dialog_envs.serving.convlab_client import ServedPolicy

COMMAND = [sys.executable, "-m", "dialog_bench.cli"]


@pytest.mark.parametrize(
    ("act_format", "user_acts", "expected"),
    [
        (
            "convlab2",
            [["Inform", "Restaurant", "Name", "bangkok city"], ["Request", "Restaurant", "Phone", "?"]],
            ["Inform", "Restaurant", "Phone", "01223354382"],
        ),
        (
            "convlab3",
            [["inform", "restaurant", "name", "bangkok city"], ["request", "restaurant", "phone", ""]],
            ["inform", "restaurant", "phone", "01223354382"],
        ),
    ],
)
def test_client_receives_answer_in_requested_format(act_format, user_acts, expected):
    with ServedPolicy("expert", COMMAND, act_format=act_format) as client:
        client.init_session()
        assert expected in client.predict({"user_action": user_acts})


def test_exported_policy_is_served_without_torch_and_survives_invalid_line(tmp_path):
    ExportedPolicy.from_model(PPO("MlpPolicy", gym.make("MultiWOZConvLab-v0"))).save(tmp_path / "policy.safetensors")
    requests = '{"op": "start", "dialog": "a"}\nnot json\n{"op": "turn", "dialog": "a", "acts": []}\n'
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "serve", tmp_path / "policy.safetensors"]
    result = subprocess.run(command, input=requests, capture_output=True, text=True, check=True)
    assert [json.loads(line)["ok"] for line in result.stdout.splitlines()] == [True, False, True]
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numba" in imported_modules and "torch" not in imported_modules


def test_env_without_manager_is_rejected():
    result = subprocess.run([*COMMAND, "serve", "expert", "--env", "DesignWorld-v0"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "has no dialog manager" in result.stderr and "Traceback" not in result.stderr
