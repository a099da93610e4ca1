"""Rewards and demonstrations around Gymnasium and SB3 wrappers that transform steps."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecEnvWrapper, VecMonitor, VecNormalize

import dialog_envs
from reward_wrappers import GAIL, Demonstrations, SeqPrd, Vanilla
from tests.support import toy_env

ENV_ID = "MultiWOZ-v0"
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def make_env(env_id=ENV_ID):
    return gym.make(env_id, float_observations=True)


def make_sb3_envs():
    return dialog_envs.make_sb3_vec(ENV_ID, 2, seed=0, float_observations=True)


def reverse_observation(env):
    return wrappers.TransformObservation(env, lambda observation: observation[::-1].copy(), None)


def reverse_action(env):
    return wrappers.TransformAction(env, lambda action: 299 - action, None)


TRANSFORMED_ENVS = {
    "VecNormalize, rewards": lambda: VecNormalize(make_sb3_envs(), norm_obs=False),
    "VecNormalize, observations": lambda: VecNormalize(DummyVecEnv([make_env]), norm_reward=False),
    "NormalizeObservation, single": lambda: wrappers.NormalizeObservation(make_env()),
    "NormalizeObservation, dummy": lambda: DummyVecEnv([lambda: wrappers.NormalizeObservation(make_env())]),
    "NormalizeObservation, vector": lambda: wrappers.vector.NormalizeObservation(gym.make_vec("GuessWhat-v0", 2)),
    "NormalizeReward, single": lambda: wrappers.NormalizeReward(make_env()),
    "ClipReward, vector": lambda: wrappers.vector.ClipReward(gym.make_vec(ENV_ID, 2), -1, 1),
    "TransformObservation, single": lambda: reverse_observation(make_env()),
    "TransformObservation, second env": lambda: SyncVectorEnv([make_env, lambda: reverse_observation(make_env())]),
    "TransformAction, single": lambda: reverse_action(make_env()),
    "TransformAction, subprocess": lambda: SubprocVecEnv([lambda: reverse_action(make_env())], "fork"),
    "StickyAction, async": lambda: AsyncVectorEnv([lambda: wrappers.StickyAction(make_env(), 0.5)], context="fork"),
    "Autoreset, single": lambda: wrappers.Autoreset(make_env()),
    "SeqPrd, nested": lambda: SeqPrd(make_sb3_envs()),
    "VecNormalize, other package": lambda: VecNormalize(DummyVecEnv([toy_env.Cue]), norm_obs=False),
}


@pytest.mark.parametrize("name", TRANSFORMED_ENVS)
def test_reward_outside_known_transformation_raises(name):
    make_env()  # Loads the compiled rules before a fork.
    env = TRANSFORMED_ENVS[name]()
    demonstrations = Demonstrations(np.zeros((2, 392)), [0, 1])
    for reward, options in ((SeqPrd, {}), (Vanilla, {}), (GAIL, {"demonstrations": demonstrations})):
        with pytest.raises(ValueError, match=f"wrapper {name.split(',')[0]}"):
            reward(env, **options)
    env.close()


class CustomWrapper(gym.Wrapper):
    def __init__(self, env, signal=None):
        super().__init__(env)
        self.signal = signal

    def step(self, action):
        observation, reward, *rest = self.env.step(action + 1 if self.signal == "actions" else action)
        observation = 1 - observation if self.signal == "observations" else observation
        return observation, reward / 2 if self.signal == "rewards" else reward, *rest


class CustomVecWrapper(VecEnvWrapper):
    def __init__(self, venv, reward_scale):
        super().__init__(venv)
        self.reward_scale = reward_scale

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, self.reward_scale * rewards, dones, infos


FORMS = {
    "single": lambda factory: factory(),
    "dummy": lambda factory: DummyVecEnv([factory] * 2),
    "subprocess": lambda factory: SubprocVecEnv([factory], "fork"),
    "next step": lambda factory: SyncVectorEnv([factory] * 2),
    "same step": lambda factory: SyncVectorEnv([factory] * 2, autoreset_mode=AutoresetMode.SAME_STEP),
}


def collect_rewards(env, step_count=45):
    if isinstance(env, VecEnv):
        env.seed(0)
        env.reset()
    else:
        env.reset(seed=0)
    rewards = []
    for step in range(step_count):
        action = step % 4
        result = env.step(action if isinstance(env, gym.Env) else np.full(env.num_envs, action))
        rewards.append(result[1])
        if isinstance(env, gym.Env) and result[2]:
            env.reset()
    env.close()
    return rewards


@pytest.mark.parametrize("signal", ["observations", "actions", "rewards"])
@pytest.mark.parametrize("form", FORMS)
def test_custom_wrapper_that_transforms_steps_raises_on_first_step(form, signal):
    make_env()
    env = SeqPrd(FORMS[form](lambda: CustomWrapper(make_env(), signal)))
    with pytest.raises(ValueError, match=f"CustomWrapper transforms the {signal}"):
        collect_rewards(env, 1)
    env.close()


@pytest.mark.parametrize("env_id", [ENV_ID, "DesignWorld-v0", "GuessWhatNonCoop-v0"])
@pytest.mark.parametrize("form", FORMS)
def test_wrappers_that_pass_steps_through_do_not_change_rewards(form, env_id):
    make_env(env_id)
    expected = collect_rewards(SeqPrd(FORMS[form](lambda: make_env(env_id))))
    actual = collect_rewards(SeqPrd(FORMS[form](lambda: CustomWrapper(Monitor(make_env(env_id))))))
    np.testing.assert_equal(actual, expected)


def test_custom_vec_env_wrapper_is_verified():
    expected = collect_rewards(SeqPrd(make_sb3_envs()))
    np.testing.assert_equal(collect_rewards(SeqPrd(CustomVecWrapper(make_sb3_envs(), 1))), expected)
    with pytest.raises(ValueError, match="CustomVecWrapper transforms the rewards"):
        collect_rewards(SeqPrd(CustomVecWrapper(make_sb3_envs(), 2)))


def test_wrapper_that_changes_observation_size_defines_a_new_env():
    def make_stacked_env():
        return wrappers.FrameStackObservation(make_env(), 2)

    with pytest.raises(ValueError, match="changed the observations"):
        SeqPrd(make_stacked_env())
    demonstrations = Demonstrations.record(make_stacked_env(), lambda observation: 3, episodes=2)
    assert demonstrations.observations.shape[1:] == (2, 392)
    assert len(collect_rewards(GAIL(make_stacked_env(), demonstrations=demonstrations, pretrain=1))) == 45


def test_record_passes_through_transforming_wrapper():
    expert = dialog_envs.expert(ENV_ID)
    expected = Demonstrations.record(make_env(), episodes=3)
    recorded = Demonstrations.record(
        reverse_observation(make_env()), lambda observation: expert.predict(observation[::-1])[0], episodes=3
    )
    np.testing.assert_equal(
        (recorded.actions, recorded.observations[:, ::-1]), (expected.actions, expected.observations)
    )
    with pytest.raises(ValueError, match="layout"):
        GAIL(make_env(), demonstrations=recorded)
    with pytest.raises(ValueError, match="expert cannot be used"):
        Demonstrations.record(reverse_action(make_env()))
    with pytest.raises(ValueError, match="NormalizeObservation"):
        Demonstrations.record(wrappers.NormalizeObservation(make_env()), expert)
    with pytest.warns(UserWarning, match="without the wrapper CustomWrapper"):
        Demonstrations.record(CustomWrapper(make_env()), expert, episodes=1)


@pytest.mark.parametrize("env_id", ["GuessWhat-v0", "CartPole-v1"])
def test_record_applies_observation_normalization_of_model(env_id):
    normalizer = VecNormalize(DummyVecEnv([lambda: gym.make(env_id)]))
    model = PPO("MlpPolicy", normalizer, n_steps=64, n_epochs=1, seed=0).learn(64)
    recorded = Demonstrations.record(gym.make(env_id), model, episodes=5)
    expected, _ = model.predict(normalizer.normalize_obs(recorded.observations), deterministic=True)
    np.testing.assert_equal(recorded.actions, expected)
    assert (model.predict(recorded.observations, deterministic=True)[0] != expected).any()


def test_vec_monitor_inside_reward_is_reported_as_monitor():
    assert SeqPrd(VecMonitor(DummyVecEnv([make_env]))).env_is_wrapped(Monitor) == [True]
    assert SeqPrd(DummyVecEnv([make_env])).env_is_wrapped(Monitor) == [False]
