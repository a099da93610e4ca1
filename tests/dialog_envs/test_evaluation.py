import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from scipy import stats
from stable_baselines3 import DQN, PPO, SAC

import dialog_envs
from dialog_envs.evaluation import compute_interval
from haggling.rules import CONCEDE, WAIT
from haggling.task import ConstantPolicy

ENV_ID = "Haggling-v0"


class Spy:
    """Records its arguments, and counts its turns in its recurrent state."""

    def __init__(self, action):
        self.action, self.calls = action, []

    def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
        state = np.zeros(len(observation)) if state is None else state + 1
        self.calls.append((observation, state, episode_start, deterministic, action_masks))
        return np.full(len(observation), self.action), state


def collect_initial_gaps(action, **arguments):
    spy = Spy(action)
    dialog_envs.evaluate(spy, ENV_ID, seat=0, **arguments)
    return [gap for observations, _, starts, *_ in spy.calls for gap in observations[starts, 0].tolist()]


def test_seed_determines_tasks_for_any_policy_and_episode_count():
    tasks = collect_initial_gaps(CONCEDE, episodes=2100, seed=3)
    assert len(set(tasks)) > 2090
    assert collect_initial_gaps(WAIT, episodes=50, seed=3) == tasks[:50]
    assert not set(collect_initial_gaps(CONCEDE, episodes=50, seed=4)) & set(tasks)


def test_training_and_evaluation_tasks_are_disjoint():
    envs = gym.make_vec(ENV_ID, 8, seat=0)
    training_gaps = {
        gap for episode in range(20) for gap in envs.reset(seed=None if episode else list(range(8)))[0][:, 0].tolist()
    }
    assert not training_gaps & set(collect_initial_gaps(WAIT, episodes=100, seed=0))


def test_each_episode_counts_once_and_policy_receives_masks_and_state():
    spy = Spy(CONCEDE)
    result = dialog_envs.evaluate(spy, ENV_ID, episodes=40, seat=0, partner=ConstantPolicy(WAIT))
    for turn, (_, state, starts, deterministic, masks) in enumerate(spy.calls):
        assert (state == turn).all()
        assert (starts == (turn == 0)).all()
        assert deterministic
        assert masks.shape == (40, 3)
    # Each concession closes 0.15 to 0.3 of the gap, so long dialogs must be included.
    gaps = spy.calls[0][0][:, 0]
    assert np.ceil(gaps / 0.3).mean() <= result.mean_turns <= np.ceil(gaps / 0.15).mean()
    assert result.mean_return == pytest.approx(result.success_rate - 0.1 * result.mean_turns)
    assert dict(result).keys() == {"success_rate", "mean_return", "mean_turns", "gap_left"} == result.intervals.keys()


def test_intervals_equal_scipy_intervals():
    generator = np.random.default_rng(0)
    for successes in (0, 7, 50):
        wilson = stats.binomtest(successes, 50).proportion_ci(method="wilson")
        assert compute_interval(np.arange(50) < successes) == pytest.approx(tuple(wilson))
    numbers = generator.normal(size=9)
    assert compute_interval(numbers) == pytest.approx(tuple(stats.ttest_1samp(numbers, 0).confidence_interval()))


def test_box_actions_are_decoded_and_recurrent_models_are_reproducible():
    box = SAC("MlpPolicy", dialog_envs.BoxActions(gym.make(ENV_ID)), buffer_size=10, seed=0)

    class DecodingPolicy:
        def predict(self, observations):
            return box.predict(observations, deterministic=True)[0].argmax(axis=1), None

    assert dialog_envs.evaluate(box, ENV_ID, 50) == dialog_envs.evaluate(DecodingPolicy(), ENV_ID, 50)
    recurrent = RecurrentPPO("MlpLstmPolicy", gym.make(ENV_ID), seed=0)
    assert dialog_envs.evaluate(recurrent, ENV_ID, 20) == dialog_envs.evaluate(recurrent, ENV_ID, 20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((object(), ENV_ID), "needs a predict"),
        ((ConstantPolicy(7), ENV_ID), "Unknown action 7"),
        ((ConstantPolicy(0), "Hagling-v0"), "Did you mean 'Haggling-v0'"),
        ((ConstantPolicy(0), ENV_ID, 0), "episodes must be at least 1"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dialog_envs.evaluate(*arguments)


def test_model_with_other_spaces_is_rejected():
    with pytest.raises(ValueError, match="observation space"):
        dialog_envs.evaluate(PPO("MlpPolicy", gym.make("CartPole-v1")), ENV_ID)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_stochastic_evaluation_is_reproducible_and_preserves_global_generators(algorithm):
    model = algorithm("MlpPolicy", dialog_envs.make_sb3_vec("DesignWorld-v0", 1), seed=0, device="cpu")
    model.exploration_rate = 0.5  # DQN's

    def get_generator_states():
        return str((torch.get_rng_state().tolist(), np.random.get_state(), model.action_space.np_random.__getstate__()))

    states = get_generator_states()
    first = dialog_envs.evaluate(model, "DesignWorld-v0", 50, 0, deterministic=False)
    assert get_generator_states() == states
    model.predict(model.observation_space.sample())  # Advances the generators.
    assert dialog_envs.evaluate(model, "DesignWorld-v0", 50, 0, deterministic=False) == first
    assert dialog_envs.evaluate(model, "DesignWorld-v0", 50, 0).mean_return != first.mean_return


def test_given_goals_are_used_in_order_across_batches():
    gaps = np.linspace(0.1, 0.9, 2100, dtype=np.float32).tolist()
    goals = [{"gap": gap} for gap in gaps]
    assert collect_initial_gaps(CONCEDE, goals=goals) == gaps
    assert collect_initial_gaps(CONCEDE, goals=goals, episodes=3) == gaps[:3]


@pytest.mark.parametrize(
    ("env_id", "metric", "get_expected"),
    [
        ("DesignWorld-v0", "best_score", lambda env: env.task.best_plan(env.goal()).score),
        ("GuessWhat-v0", "objects", lambda env: len(env.goal()["scene"]["objects"])),
    ],
)
def test_goals_have_the_format_of_env_goal(env_id, metric, get_expected):
    env, goals, expected = gym.make(env_id), [], []
    for seed in range(5):
        env.reset(seed=seed)
        goals.append(env.goal())
        expected.append(get_expected(env))
    result = dialog_envs.evaluate(dialog_envs.expert(env_id), env_id, goals=goals)
    assert (result.episodes, result[metric]) == (5, pytest.approx(np.mean(expected)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goals": []}, "non-empty list"),
        ({"goals": {"gap": 0.5}}, "non-empty list"),
        ({"goals": [{"gap": 0.5}, {"gap": 7}]}, r"goals\[1\] is invalid: gap must be"),
        ({"goals": [{"gap": 0.5}, {}]}, r"goals\[1\] is invalid"),
        ({"goals": [{"gap": 0.5}], "episodes": 2}, "episodes is 2, but goals has only 1"),
        ({"goals": "goals.json"}, "no file format for goals"),
    ],
)
def test_invalid_goals_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        dialog_envs.evaluate(ConstantPolicy(CONCEDE), ENV_ID, **arguments)
