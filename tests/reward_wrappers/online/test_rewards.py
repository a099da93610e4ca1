import numpy as np
import pytest
import torch
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from reward_wrappers import AIRL, GAIL, Demonstrations
from tests.support import toy_env


def copy_weights(env):
    return env.model.network.weights.copy()


def compute_preference_rate(env, demonstrations):
    """Return the fraction of states in which the correct action scores more than an incorrect one."""
    return (
        env.score(toy_env.to_transitions(demonstrations))
        > env.score(toy_env.to_transitions(demonstrations, (demonstrations.actions + 1) % 6))
    ).mean()


@pytest.mark.parametrize("kind", ["floats", "discrete"])
def test_learner_trains_inside_wrapper_even_under_no_grad(make_online_reward, kind):
    env = make_online_reward(toy_env.Cue(kind), demonstrations=toy_env.record_demonstrations(kind))
    test_set = toy_env.record_demonstrations(kind, episodes=10, seed=1)
    assert compute_preference_rate(env, test_set) == 0
    with torch.no_grad():
        toy_env.step_randomly(env, 320)
    assert compute_preference_rate(env, test_set) > 0.9


def test_pretraining_prefers_the_expert_before_any_step(make_online_reward, demonstrations):
    assert compute_preference_rate(make_online_reward(pretrain=15), demonstrations) == 1


def test_default_training_ratio_is_four(make_online_reward):
    env = make_online_reward(update_every=256)
    toy_env.step_randomly(env, 256)
    assert env.model.network.steps == 4 * 256 // 128


def test_wrapped_vector_env_has_one_learner_that_skips_dummy_steps(make_online_reward):
    env = make_online_reward(SyncVectorEnv([toy_env.Cue] * 4), update_every=1000)
    env.reset(seed=0)
    step_count = sum(env.step([0] * 4)[1].astype(bool).sum() for _ in range(12))
    assert step_count == 40
    assert env.model._waiting_frames == step_count


def test_envs_in_one_process_can_share_a_learner(make_online_reward, reward):
    model = make_online_reward().model
    envs = make_vec_env(toy_env.Cue, 4, wrapper_class=reward, wrapper_kwargs={"model": model})
    envs.reset()
    for _ in range(16):
        envs.step(np.zeros(4, int))
    assert model.rounds == 2


def test_shared_learner_raises_in_worker_process(make_online_reward, reward):
    first = make_online_reward()
    second = reward(toy_env.Cue(), model=first.model)

    def make_env_with_error(operation):
        env = toy_env.Cue()
        try:
            operation()
        except ValueError as error:
            env.error_message = str(error)
        return env

    operations = [lambda: reward(toy_env.Cue(), model=first.model), lambda: toy_env.step_randomly(second, 32)]
    workers = SubprocVecEnv(
        [lambda operation=operation: make_env_with_error(operation) for operation in operations], "fork"
    )
    assert ["wrap the vector env" in message for message in workers.get_attr("error_message")] == [True, True]
    workers.close()


def test_frozen_wrapper_does_not_train_shared_learner(make_online_reward, reward):
    training = make_online_reward()
    evaluation = reward(toy_env.Cue(), model=training.model).freeze()
    toy_env.step_randomly(training, 40)
    before = copy_weights(training)
    assert toy_env.step_randomly(evaluation, 70) == toy_env.step_randomly(evaluation, 70)
    assert (copy_weights(training) == before).all()
    toy_env.step_randomly(training, 32)
    toy_env.step_randomly(evaluation.unfreeze(), 32)
    assert training.model.rounds == 3


def test_saved_learner_resumes_identically(make_online_reward, reward, tmp_path):
    env, path = make_online_reward(), tmp_path / "reward.safetensors"
    toy_env.step_randomly(env, 50)
    env.save(path)
    expected = toy_env.step_randomly(env, 70, seed=1)
    assert toy_env.step_randomly(reward(toy_env.Cue(), model=path), 70, seed=1) == expected
    assert toy_env.step_randomly(env.load(path), 70, seed=1) == expected
    with pytest.raises(ValueError, match="holds a"):
        (GAIL if reward is AIRL else AIRL)(toy_env.Cue(), model=path)
    with pytest.raises(ValueError, match="8 features"):
        reward(toy_env.Cue("multi"), model=path)
    with pytest.raises(ValueError, match="omit seed"):
        reward(toy_env.Cue(), model=path, seed=3)


def test_centered_rewards_are_bounded_and_zero_mean_with_saturated_discriminator(make_online_reward):
    env = make_online_reward(weight=0.5, learning_rate=1.0)
    learned_rewards = np.array(toy_env.step_randomly(env, 400))
    assert env.model.recent_scores.min() < np.exp(-8)  # beyond the limit of the logit form
    assert 0.2 < np.abs(learned_rewards).max() <= 0.5
    assert abs(learned_rewards[100:].mean()) < 0.025
    assert (
        np.mean(toy_env.step_randomly(make_online_reward(weight=0.5, learning_rate=1.0, center=False), 400)[100:])
        < -0.05
    )


def test_task_reward_is_included_unless_its_weight_is_zero(make_online_reward):
    for options, task_weight in (({}, 1), ({"task_weight": 0}, 0)):
        env = make_online_reward(pretrain=2, **options)
        env.reset(seed=0)
        _, reward, _, _, info = env.step(0)
        assert info["learned_reward"] != 0
        assert reward == task_weight * info["task_reward"] + info["learned_reward"]


def test_gail_returns_dialog_mean_on_last_step(demonstrations):
    turn, dialog = (
        GAIL(toy_env.Cue(), demonstrations=demonstrations, pretrain=3, pay=pay).freeze() for pay in ("turn", "dialog")
    )
    toy_env.step_randomly(dialog, 2, seed=9)  # An interrupted dialog must not affect the next one.
    by_turn, by_dialog = (np.reshape(toy_env.step_randomly(env, 10), (2, 5)) for env in (turn, dialog))
    assert not by_dialog[:, :4].any()
    np.testing.assert_allclose(by_dialog[:, 4], by_turn.mean(axis=1))
    with pytest.raises(ValueError, match="pay='turn'"):
        dialog.rescoring()


def test_invalid_input_raises(make_online_reward, demonstrations):
    for options in ({"update_every": 0}, {"gamma": 2}, {"learning_rate": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            make_online_reward(**options)
    with pytest.raises(ValueError, match="has no expert; pass demonstrations"):
        make_online_reward(demonstrations=None)
    with pytest.raises(ValueError, match="dones"):
        AIRL(toy_env.Cue(), demonstrations=Demonstrations(demonstrations.observations, demonstrations.actions))
    with pytest.raises(ValueError, match="log_prob must return"):
        toy_env.step_randomly(
            AIRL(toy_env.Cue(), demonstrations=demonstrations, pretrain=0, log_prob=lambda _, actions: [np.nan]), 1
        )
    env = make_online_reward()
    with pytest.raises(ValueError, match="NaN"):
        env.compute_learned_reward(
            toy_env.to_transitions(demonstrations)._replace(observations=np.full((300, 8), np.nan))
        )
    assert np.isfinite(toy_env.step_randomly(env, 40)).all()


def test_gail_averages_consecutive_dialogs_in_one_batch_separately(demonstrations):
    by_turn, by_dialog = (
        GAIL(toy_env.Cue(), demonstrations=demonstrations, pretrain=3, pay=pay)
        .freeze()
        .compute_learned_reward(toy_env.to_transitions(demonstrations))
        .reshape(100, 3)
        for pay in ("turn", "dialog")
    )
    assert not by_dialog[:, :2].any() and by_dialog[:, 2].std() > 0
    np.testing.assert_allclose(by_dialog[:, 2], by_turn.mean(axis=1))


def test_gail_rejects_gamma(demonstrations):
    with pytest.raises(ValueError, match="no effect on GAIL"):
        GAIL(toy_env.Cue(), demonstrations=demonstrations, gamma=0.5)
