import copy
import pickle
import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

import dialog_envs
from reward_wrappers import AIRL, GAIL, OffGAN, OnlineReward, Reward, SeqAvg, SeqPrd, Vanilla
from tests.support import toy_env

N_ENVS, STEPS = 3, 25


class Spy(Reward):
    """Records every step that it scores, for each env."""

    def __init__(self, env):
        super().__init__(env)
        self.steps = [[] for _ in range(self.env_info.n_envs)]

    def score(self, steps):
        for *fields, env in zip(*steps, strict=True):
            self.steps[env].append([field.tolist() for field in fields])
        return steps.actions / 10


def select_action(observation):
    """A policy that is correct in about half of the steps, and depends only on the observation."""
    return (
        toy_env.get_correct_action(observation)
        if observation[-2]
        else (toy_env.get_correct_action(observation) + 1) % 6
    )


def collect_expected_steps(seed):
    env, steps = toy_env.Cue(), []
    observation = env.reset(seed=seed)[0].tolist()
    for _ in range(STEPS):
        next_observation, _, terminated, truncated, _ = env.step(select_action(observation))
        steps.append(
            [observation, select_action(observation), next_observation.tolist(), terminated, terminated or truncated]
        )
        observation = (env.reset()[0] if terminated or truncated else next_observation).tolist()
    return steps


def collect_rewards(env, policy=select_action, seed=0):
    """Return each env's (reward, task reward, learned reward) on its real steps."""
    rewards_by_env = [[] for _ in range(getattr(env, "num_envs", 1))]
    if isinstance(env, VecEnv):
        env.seed(seed)
        observations = env.reset()
    else:
        observations = env.reset(seed=seed)[0]
    is_dummy_step = np.zeros(len(rewards_by_env), bool)
    while min(map(len, rewards_by_env)) < STEPS:
        if isinstance(env, gym.Env):
            observations, reward, terminated, truncated, info = env.step(policy(observations))
            rewards_by_env[0].append((reward, info["task_reward"], info["learned_reward"]))
            observations = env.reset()[0] if terminated or truncated else observations
        elif isinstance(env, VecEnv):
            observations, rewards, _, infos = env.step(np.array([policy(row) for row in observations]))
            for env_rewards, reward, info in zip(rewards_by_env, rewards, infos, strict=True):
                env_rewards.append((reward, info["task_reward"], info["learned_reward"]))
        else:
            observations, rewards, terminated, truncated, infos = env.step([policy(row) for row in observations])
            assert infos["_learned_reward"].all() and not rewards[is_dummy_step].any()
            for row in np.flatnonzero(~is_dummy_step):
                rewards_by_env[row].append((rewards[row], infos["task_reward"][row], infos["learned_reward"][row]))
            is_dummy_step = (terminated | truncated) & (env.unwrapped.autoreset_mode is AutoresetMode.NEXT_STEP)
            if env.unwrapped.autoreset_mode is AutoresetMode.DISABLED and (terminated | truncated).any():
                observations = env.reset(options={"reset_mask": terminated | truncated})[0]
    return np.array([env_rewards[:STEPS] for env_rewards in rewards_by_env])


class CopyObservation(gym.ObservationWrapper):
    """Vector envs keep the last observation across a reset, so they need a copy."""

    def observation(self, observation):
        return observation.copy()


def make_vector_envs():
    factories = [lambda: CopyObservation(toy_env.Cue())] * N_ENVS
    return [
        DummyVecEnv(factories),
        *(SyncVectorEnv(factories, copy=False, autoreset_mode=mode) for mode in AutoresetMode),
    ]


def test_reward_receives_exactly_the_executed_steps_on_every_kind_of_env():
    expected = [collect_expected_steps(seed) for seed in range(N_ENVS)]
    assert {(step[3], step[4]) for steps in expected for step in steps} == {(False, False), (False, True), (True, True)}
    for env in [toy_env.Cue(), *make_vector_envs()]:
        spy = Spy(env)
        collect_rewards(spy)
        assert [steps[:STEPS] for steps in spy.steps] == expected[: len(spy.steps)]


def test_wrapper_preserves_env_kind_and_returns_equal_rewards_on_each(make_reward):
    def collect_wrapped_rewards(env, seed=0):
        wrapped = make_reward(env, weight=0.5, task_weight=2, scale=0.1)
        assert [isinstance(wrapped, kind) for kind in (gym.Env, VectorEnv, VecEnv)] == [
            isinstance(env, kind) for kind in (gym.Env, VectorEnv, VecEnv)
        ]
        return collect_rewards(wrapped.freeze() if isinstance(wrapped, OnlineReward) else wrapped, seed=seed)

    single_env_rewards = np.concatenate([collect_wrapped_rewards(toy_env.Cue(), seed) for seed in range(N_ENVS)])
    total, task, learned = single_env_rewards.reshape(-1, 3).T
    assert set(task) == {0.1, -0.3}
    np.testing.assert_allclose(total, 0.1 * (2 * task + learned))
    for env in make_vector_envs():
        np.testing.assert_allclose(collect_wrapped_rewards(env), single_env_rewards, atol=1e-6)


@pytest.mark.parametrize("reward", [OffGAN, SeqAvg, SeqPrd])
def test_shipped_rewards_agree_across_the_native_envs(reward):
    def select_expert_action(observation):
        return dialog_envs.expert("MultiWOZ-v0").predict(observation)[0]

    single_env_rewards = np.concatenate(
        [collect_rewards(reward(gym.make("MultiWOZ-v0")), select_expert_action, seed) for seed in range(2)]
    )
    assert single_env_rewards[..., 2].std() > 0.1
    for env in (dialog_envs.make_sb3_vec("MultiWOZ-v0", 2), gym.make_vec("MultiWOZ-v0", 2)):
        np.testing.assert_allclose(
            collect_rewards(reward(env), select_expert_action, seed=[0, 1]), single_env_rewards, atol=1e-4
        )


def test_descriptor_is_found_in_workers_and_is_optional():
    for make_env, name in ((lambda: gym.make("MultiWOZ-v0"), "MultiWOZ-v0"), (toy_env.Cue, None)):
        make_env()
        for env in (
            SubprocVecEnv([make_env], "fork"),
            AsyncVectorEnv([make_env], context="fork"),
            SyncVectorEnv([make_env]),
        ):
            wrapped = SeqPrd(env) if name else Vanilla(env)
            assert wrapped.env_info.name == name
            wrapped.reset()
            assert wrapped.step(np.array([0]))[1].shape == (1,)
            wrapped.close()


def test_final_info_includes_reward_keys():
    env = Spy(SyncVectorEnv([toy_env.Cue], autoreset_mode=AutoresetMode.SAME_STEP))
    env.reset(seed=0)
    infos = [env.step([2])[4] for _ in range(5)]
    assert [info["final_info"]["learned_reward"][0] for info in infos if "final_info" in info] == [0.2]


def test_zero_weight_reproduces_unwrapped_training(make_reward):
    def train_parameters(reward):
        envs = DummyVecEnv([lambda: CopyObservation(toy_env.Cue())] * 4)
        model = PPO("MlpPolicy", reward(envs), n_steps=16, n_epochs=1, seed=0, device="cpu")
        return model.learn(128).policy.parameters_to_vector()

    assert (train_parameters(lambda envs: make_reward(envs, weight=0)) == train_parameters(lambda envs: envs)).all()


def test_global_generators_and_thread_count_are_unchanged(demonstrations):
    def get_global_state():
        return torch.get_rng_state().tolist(), str(np.random.get_state()), random.getstate(), torch.get_num_threads()

    before = get_global_state()
    for reward in (OffGAN, SeqPrd):
        toy_env.step_randomly(reward(toy_env.Cue(), model=reward.fit(toy_env.Cue(), demonstrations, updates=2)), 5)
    for reward in (AIRL, GAIL):
        toy_env.step_randomly(reward(toy_env.Cue(), demonstrations=demonstrations, pretrain=1, update_every=8), 20)
    assert get_global_state() == before


@pytest.mark.parametrize("copy_env", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_made_mid_episode_continues_identically(make_reward, copy_env):
    env = make_reward(toy_env.Cue())
    toy_env.step_randomly(env, 21)
    duplicate_env = copy_env(env)
    assert type(duplicate_env) is type(env)
    assert duplicate_env.step(1)[1] == env.step(1)[1]
    assert toy_env.step_randomly(duplicate_env, 40) == toy_env.step_randomly(env, 40)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_gymnasium_accepts_the_wrapper_and_rebuilds_it_from_its_spec():
    env = SeqAvg(gym.make("MultiWOZ-v0"), weight=0.25)
    check_env(env, skip_render_check=True)
    rebuilt = gym.make(env.spec)
    assert isinstance(rebuilt, SeqAvg)
    assert rebuilt.payment.weight == 0.25


def test_masks_and_box_actions_pass_through():
    from sb3_contrib.common.maskable.utils import get_action_masks

    for env in (SeqPrd(gym.make("MultiWOZ-v0")), SeqPrd(dialog_envs.make_sb3_vec("MultiWOZ-v0", 2))):
        env.reset()
        assert get_action_masks(env).shape[-1] == 300
    box_env = dialog_envs.BoxActions(SeqPrd(gym.make("MultiWOZ-v0")))
    observation, _ = box_env.reset(seed=0)
    learned = box_env.step(np.eye(300, dtype=np.float32)[51])[4]["learned_reward"]
    assert learned == pytest.approx(4 * box_env.env.level_scores(observation, 51)["score"] - 3)


def test_frozen_and_online_rewards_need_neither_torch_nor_dialog_envs(models, tmp_path):
    models[SeqPrd.kind].save(tmp_path / SeqPrd.get_file_name())
    code = f"""
import sys
from tests.support import toy_env
from reward_wrappers import *
toy_env.step_randomly(SeqPrd(toy_env.Cue(), model={str(tmp_path)!r}), 5)
demonstrations = toy_env.record_demonstrations()
toy_env.step_randomly(AIRL(toy_env.Cue(), demonstrations=demonstrations, pretrain=1, update_every=4), 5)
print(sorted({{"torch", "dialog_envs", "stable_baselines3"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
