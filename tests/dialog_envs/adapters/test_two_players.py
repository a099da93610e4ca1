import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import dialog_envs
from haggling.rules import CONCEDE, INSIST, MAX_ACTIONS, WAIT
from haggling.task import ConstantPolicy

ENV_ID = "Haggling-v0"


class RecurrentPartner:
    """A recurrent partner that concedes on its second action of a dialog."""

    def __init__(self):
        self.batch_sizes = []

    def predict(self, observation, state=None, episode_start=None):
        self.batch_sizes.append(len(observation))
        action_counts = np.zeros((1, len(observation), 1)) if state is None else state[0]
        action_counts = np.where(episode_start[None, :, None], 0, action_counts) + 1
        return np.where(action_counts[0, :, 0] == 2, CONCEDE, WAIT), (action_counts,)


def test_python_partner_is_called_on_batches_with_state_per_episode():
    partner = RecurrentPartner()
    envs = gym.make_vec(ENV_ID, 16, partner=partner)
    reference = gym.make_vec(ENV_ID, 16, vectorization_mode="sync", partner=RecurrentPartner())
    np.testing.assert_equal(envs.reset(seed=list(range(16))), reference.reset(seed=0))
    for _ in range(25):
        np.testing.assert_equal(envs.step(np.full(16, WAIT)), reference.step(np.full(16, WAIT)))
    assert len(partner.batch_sizes) <= 2 * 25 + 1
    assert any("concede" in turn.text for index in range(16) for turn in envs.transcript(index))


def test_partner_that_keeps_the_turn_cannot_block_step():
    env = gym.make(ENV_ID, seat=1, partner=ConstantPolicy(INSIST))
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(WAIT)
    assert (reward, terminated, info["is_success"], len(env.transcript())) == (0.0, True, False, MAX_ACTIONS)


def test_invalid_partner_action_raises_and_preserves_state():
    env = gym.make(ENV_ID, seat=0, partner=ConstantPolicy(9))
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Unknown action 9"):
        env.step(WAIT)
    assert env.transcript() == []


@pytest.mark.filterwarnings("ignore::UserWarning")  # about dict observations, which carry the masks
def test_aec_env_passes_pettingzoo_api_and_seed_tests():
    api_test(dialog_envs.make_aec(ENV_ID), num_cycles=50)
    seed_test(lambda: dialog_envs.make_aec(ENV_ID), num_cycles=50)


def test_aec_env_returns_separate_reward_for_each_player():
    env = dialog_envs.make_aec(ENV_ID)
    env.reset(seed=0, options={"gap": 0.1})
    actions, returns = iter([INSIST, WAIT, CONCEDE]), dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        _, reward, terminated, _, _ = env.last()
        returns[agent] += reward
        env.step(None if terminated else next(actions))
    assert returns == pytest.approx({"trader_0": 0.8, "trader_1": 0.9})


def test_aec_env_requires_two_players_without_partner():
    with pytest.raises(ValueError, match="has one player"):
        dialog_envs.make_aec("MultiWOZ-v0")
    with pytest.raises(ValueError, match="no partner"):
        dialog_envs.make_aec(ENV_ID, partner=ConstantPolicy(WAIT))


def test_aec_env_rejects_learned_deceiver_that_it_would_ignore():
    deceiver = Path(__file__).parents[2] / "released" / "0.1.0" / "deceiver.safetensors"
    with pytest.raises(ValueError, match="no partner"):
        dialog_envs.make_aec("GuessWhatNonCoop-v0", deceivers=deceiver)


@pytest.mark.parametrize("env_id", ["DesignWorld-v0", "GuessWhat-v0", ENV_ID])
def test_aec_env_accepts_none_action_for_truncated_agent(env_id):
    env = dialog_envs.make_aec(env_id)
    env.reset(seed=0)
    env.truncations.update(dict.fromkeys(env.agents, True))
    for _ in env.agent_iter(max_iter=4):
        env.step(None)
    assert env.agents == []


@pytest.mark.parametrize("env_id", ["DesignWorld-v0", "GuessWhat-v0", ENV_ID])
def test_aec_info_keys_are_constant(env_id):
    env, generator, key_sets = dialog_envs.make_aec(env_id), np.random.default_rng(0), set()
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, terminated, _, info = env.last()
        key_sets.add(frozenset(info))
        env.step(None if terminated else generator.choice(np.flatnonzero(observation["action_mask"])))
    assert key_sets == {frozenset(env.task.step_info + env.task.final_info)}


def test_make_aec_without_pettingzoo_names_the_missing_library(monkeypatch):
    monkeypatch.delitem(sys.modules, "dialog_envs.adapters.aec_env", raising=False)
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(ImportError, match=r"needs PettingZoo.*Python 3\.14"):
        dialog_envs.make_aec(ENV_ID)
