"""The scripts behind the published figures, and the example."""

import functools
import importlib
import runpy
from pathlib import Path

import pytest

from reward_wrappers import REWARDS, OnlineReward
from tests.support.sizes import JIT

ROOT = Path(__file__).parents[1]


@pytest.fixture
def import_benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize("reward", REWARDS.values())
def test_no_op_and_early_failure_return_less_than_expert(import_benchmark, reward):
    if issubclass(reward, OnlineReward):
        reward = functools.partial(reward, pretrain=100 if JIT else 2)
    returns = import_benchmark("rewards_safety").compute_scripted_returns(reward, episodes=4)
    assert returns["expert"] > 50 > -30 > max(returns["no-op"], returns["early failure"])


def test_every_learned_reward_in_example_prefers_demonstrator(capsys):
    runpy.run_path(ROOT / "examples" / "rewards_on_any_env.py")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert [name for name, demonstrator, random in rows if float(demonstrator) > float(random)] == [
        *("OffGAN", "SeqAvg", "SeqPrd", "AIRL", "GAIL", "Eastward")
    ]
