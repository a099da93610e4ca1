"""Rewards with the callbacks, specs and attribute lookups of Gymnasium and SB3."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import dialog_envs
from reward_wrappers import AIRL, GAIL, Reward, SeqPrd
from tests.support import toy_env

ENV_ID = "MultiWOZ-v0"


@pytest.mark.parametrize("reward", [AIRL, GAIL])
@pytest.mark.parametrize("constructor", ["make_vec_env", "make_vec"])
def test_one_learner_for_each_env_raises(reward, constructor):
    def make_envs(env_count):
        if constructor == "make_vec_env":
            return make_vec_env(ENV_ID, env_count, wrapper_class=reward, wrapper_kwargs={"pretrain": 1})
        return gym.make_vec(ENV_ID, env_count, "sync", wrappers=[lambda env: reward(env, pretrain=1)])

    one_env, three_envs = make_envs(1), make_envs(3)
    one_env.reset(), three_envs.reset()
    one_env.step(np.zeros(1, int))
    with pytest.raises(ValueError, match="separate learner"):
        three_envs.step(np.zeros(3, int))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_learner_in_worker_process_warns(demonstrations):
    def make_env():
        env = GAIL(toy_env.Cue(), demonstrations=demonstrations, pretrain=0)
        with pytest.warns(UserWarning, match="separate learner") as records:
            toy_env.step_randomly(env, 2)
        env.warning_count = len(records)
        return env

    envs = SubprocVecEnv([make_env], "fork")
    assert envs.get_attr("warning_count") == [1]
    envs.close()


def test_frozen_copies_of_saved_learner_can_wrap_each_env(demonstrations, tmp_path):
    GAIL(toy_env.Cue(), demonstrations=demonstrations, pretrain=2).save(tmp_path / "gail.safetensors")
    envs = make_vec_env(
        toy_env.Cue, 2, wrapper_class=lambda env: GAIL(env, model=tmp_path / "gail.safetensors").freeze()
    )
    envs.reset()
    assert all(info["learned_reward"] for info in envs.step(np.zeros(2, int))[3])


@pytest.mark.parametrize(
    "make_evaluation_env", [lambda: dialog_envs.make_sb3_vec(ENV_ID, 2, seed=100), lambda: gym.make(ENV_ID)]
)
@pytest.mark.filterwarnings("ignore:Training and eval env", "ignore:Evaluation environment is not wrapped")
def test_eval_callback_does_not_train_shared_learner(make_evaluation_env):
    def train_learner(use_callback):
        envs = GAIL(dialog_envs.make_sb3_vec(ENV_ID, 2), pretrain=1, update_every=16)
        evaluation_env = GAIL(make_evaluation_env(), model=envs.model)
        callback = EvalCallback(evaluation_env, eval_freq=8, n_eval_episodes=4, verbose=0) if use_callback else None
        PPO("MlpPolicy", envs, n_steps=16, batch_size=32, n_epochs=1, seed=0, device="cpu").learn(32, callback)
        return envs.model.network.weights

    with pytest.warns(UserWarning, match="is now frozen"):
        actual = train_learner(use_callback=True)
    np.testing.assert_equal(actual, train_learner(use_callback=False))


@pytest.mark.filterwarnings("error")
def test_wrapper_made_for_a_later_training_phase_trains_shared_learner(demonstrations):
    first = GAIL(toy_env.Cue(), demonstrations=demonstrations, pretrain=0, update_every=8)
    unfrozen = GAIL(toy_env.Cue(), model=first.model).unfreeze()
    toy_env.step_randomly(first, 8)
    toy_env.step_randomly(GAIL(toy_env.Cue(), model=first.model), 8)
    toy_env.step_randomly(unfrozen, 8)
    assert first.model.rounds == 3


@pytest.mark.parametrize("reward", [SeqPrd, GAIL])
def test_eval_callback_accepts_evaluation_env_without_reward_wrapper(reward):
    envs = VecNormalize(reward(dialog_envs.make_sb3_vec(ENV_ID, 2)), norm_obs=False, gamma=0.8)
    evaluation_envs = VecNormalize(dialog_envs.make_sb3_vec(ENV_ID, 2), norm_obs=False, training=False)
    callback = EvalCallback(evaluation_envs, eval_freq=8, n_eval_episodes=2, verbose=0)
    PPO("MlpPolicy", envs, n_steps=8, batch_size=16, n_epochs=1, seed=0, device="cpu").learn(16, callback)
    assert -60 <= callback.last_mean_reward < 80
    assert evaluation_envs.ret_rms.var == envs.ret_rms.var


@pytest.mark.parametrize(("make_env", "action"), [(gym.make, 3), (lambda env_id: gym.make_vec(env_id, 2), [3, 3])])
def test_info_keys_are_constant(make_env, action):
    env = SeqPrd(make_env(ENV_ID))
    _, reset_info = env.reset(seed=0)
    assert {"task_reward", "learned_reward", "is_success"} <= set(reset_info) == set(env.step(action)[4])


@pytest.mark.parametrize(("reward", "option"), [(SeqPrd, "model"), (GAIL, "demonstrations")])
def test_spec_with_path_option_round_trips_through_json(reward, option, tmp_path):
    path = tmp_path / "stored.safetensors"
    (SeqPrd(gym.make(ENV_ID)).model if reward is SeqPrd else GAIL(gym.make(ENV_ID)).model.demonstrations).save(path)
    env = reward(gym.make(ENV_ID), **{option: path})
    rebuilt = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert toy_env.step_randomly(rebuilt, 10) == toy_env.step_randomly(env, 10)


def test_reward_does_not_shadow_attributes_of_env():
    env, envs = SeqPrd(gym.make(ENV_ID)), dialog_envs.make_sb3_vec(ENV_ID, 2)
    assert env.get_wrapper_attr("task") is env.unwrapped.task
    stack = VecNormalize(SeqPrd(envs), norm_obs=False)
    assert (stack.task, stack.spec, stack.unwrapped, stack.payment.weight) == (envs.task, envs.spec, envs, 1)


def test_assignment_that_would_have_no_effect_raises(make_reward):
    env = make_reward(toy_env.Cue())
    for name in [*env.list_option_names(), "payment"]:
        with pytest.raises(AttributeError, match=f"assigning {name}="):
            setattr(env, name, 0)


def test_assignment_to_payment_takes_effect_and_is_validated(make_reward):
    env = make_reward(toy_env.Cue())
    env.payment.weight = 0
    assert not any(toy_env.step_randomly(env, 5))
    for name, value in (("weight", -1), ("form", "product"), ("scale", 0), ("wieght", 1)):
        with pytest.raises((ValueError, AttributeError), match=name):
            setattr(env.payment, name, value)


def test_custom_reward_can_assign_options_that_it_stores():
    class Constant(Reward):
        def __init__(self, env, bonus=0.0):
            super().__init__(env)
            self.bonus = bonus

        def score(self, steps):
            return np.full(len(steps.actions), self.bonus)

    env = Constant(toy_env.Cue())
    env.bonus = 0.25
    assert toy_env.step_randomly(env, 2) == [0.25, 0.25]
