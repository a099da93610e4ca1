"""Under the grounded rules, only true answers and real bookings count."""

import gymnasium as gym
import numpy as np
import pytest

import dialog_envs
from tests.support import multiwoz_oracle as oracle
from tests.support.sizes import scale_sample_count

ENV_ID = "MultiWOZ-v0"


def generate_successful_dialogs(env_id, count, seed, **options):
    """Yields `(goal, transcript, is_truthful)` of each success. Each dialog has its own rate of random actions."""
    generator, expert = np.random.default_rng(seed), dialog_envs.expert(env_id, **options)
    envs = gym.make_vec(env_id, count, **options)
    (observations, _), active = envs.reset(seed=seed * count), np.ones(count, bool)
    random_rates = generator.random(count)
    while active.any():
        # Half of the random actions are unmasked ones, which can change the dialog state.
        relevant = (generator.random((count, 300), np.float32) * envs.action_masks()).argmax(axis=1)
        random = np.where(generator.random(count) < 0.5, relevant, generator.integers(300, size=count))
        actions = np.where(generator.random(count) < random_rates, random, expert.predict(observations)[0])
        observations, _, terminated, _, infos = envs.step(actions)
        for index in np.flatnonzero(terminated & active & infos.get("is_success", False)):
            yield envs.goal(index), envs.transcript(index), infos["is_truthful"][index]
        active &= ~terminated


@pytest.mark.parametrize("seed", range(10))
def test_successful_dialogs_have_no_violation(seed):
    successes = 0
    for goal, transcript, is_truthful in generate_successful_dialogs(ENV_ID, scale_sample_count(10_000), seed):
        assert oracle.find_violations(goal, transcript) == [], (goal, transcript)
        assert is_truthful
        successes += 1
    assert successes > scale_sample_count(10_000) / 3


def test_oracle_detects_false_successes_under_convlab_rules():
    violation_lists = [
        oracle.find_violations(goal, transcript)
        for goal, transcript, _ in generate_successful_dialogs("MultiWOZConvLab-v0", 400, 0)
    ]
    messages = " ".join(violation for violations in violation_lists for violation in violations)
    assert all(kind in messages for kind in ("does not satisfy", "taxi was ordered", "bookings made", "other details"))


def test_expert_meets_success_and_turn_thresholds():
    result = dialog_envs.evaluate(dialog_envs.expert(ENV_ID), ENV_ID, episodes=scale_sample_count(10_000))
    assert result.success_rate >= 0.995
    assert result.mean_turns <= 5.4


def test_expert_recovers_from_random_initial_actions():
    count, expert, generator = scale_sample_count(10_000), dialog_envs.expert(ENV_ID), np.random.default_rng(0)
    envs = gym.make_vec(ENV_ID, count)
    (observations, _), active, successes = envs.reset(seed=0), np.ones(count, bool), []
    for turn in range(20):
        actions = generator.integers(300, size=count) if turn < 5 else expert.predict(observations)[0]
        observations, _, terminated, _, infos = envs.step(actions)
        if turn >= 5 and terminated.any():
            successes += infos["is_success"][terminated & active].tolist()
        active &= ~terminated
    assert len(successes) > 0.8 * count
    assert np.mean(successes) >= 0.995


@pytest.mark.parametrize("env_id", [ENV_ID, "MultiWOZConvLab-v0"])
def test_masks_depend_only_on_observation_and_masked_actions_make_no_progress(env_id):
    count, expert, generator = scale_sample_count(3000), dialog_envs.expert(env_id), np.random.default_rng(0)
    envs = gym.make_vec(env_id, count, autoreset_mode="SameStep")
    (observations, _), by_observation = envs.reset(seed=0), {}

    def get_goal_progress():
        domain_goals = envs._batch.rows["goal"]["domain_goals"]
        return np.stack(
            [domain_goals[name] for name in ("open_requests", "unbooked", "uses_fail_info", "uses_fail_book")]
        )

    for _ in range(12):
        masks, expert_actions, before = envs.action_masks(), expert.predict(observations)[0], get_goal_progress()
        assert masks[np.arange(count), expert_actions].all()
        for observation, mask in zip(observations, masks, strict=True):
            assert by_observation.setdefault(observation.tobytes(), mask.tobytes()) == mask.tobytes()
        actions = np.where(generator.random(count) < 0.3, expert_actions, generator.integers(300, size=count))
        masked = ~masks[np.arange(count), actions]
        observations, rewards, terminated, _, _ = envs.step(actions)
        assert masked.any()
        assert (get_goal_progress() == before)[:, masked & ~terminated].all()
        assert (rewards[masked] < 0).all()


def test_tracking_errors_follow_error_rate_and_cause_no_false_success():
    count, goal = scale_sample_count(4000), {"hotel": {"info": {"name": "acorn guest house"}, "reqt": ["phone"]}}
    envs = gym.make_vec(ENV_ID, count, error_rate=0.3)
    envs.reset(seed=0, options={"goal": goal})
    _, _, terminated, _, _ = envs.step(np.full(count, envs.action_names.index("Hotel-Inform(Phone)")))
    assert terminated.mean() == pytest.approx(0.7, abs=2 / np.sqrt(count))

    for goal, transcript, _ in generate_successful_dialogs(ENV_ID, scale_sample_count(2000), 0, error_rate=0.3):
        system_acts = [act for turn in transcript[1::2] for act in turn.acts]
        for domain in goal.keys() - {"taxi"}:
            fields = oracle.SLOTS[domain]["system"]
            informed = {(fields[slot], value) for _, name, slot, value in system_acts if name.lower() == domain}
            assert any(
                all((field, venue[field] or "N/A") in informed for field in goal[domain].get("reqt", []))
                for venue in oracle.find_matches(domain, goal[domain]["info"])
            )


def test_patience_and_max_slots_limit_turns_and_slots():
    env = gym.make(ENV_ID, patience=7, max_slots=1)
    env.reset(seed=0, options={"goal": {"hotel": {"info": {"area": "north", "stars": "4"}, "reqt": ["phone", "type"]}}})
    assert [env.step(3)[2] for _ in range(7)] == [False] * 6 + [True]
    assert [turn.acts[0][2] for turn in env.transcript()[:8:2]] == ["Area", "Stars", "Phone", "Type"]
    assert {len(turn.acts) for turn in env.transcript()} == {1}
