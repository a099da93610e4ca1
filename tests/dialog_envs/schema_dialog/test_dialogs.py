"""Properties of many sampled dialogs."""

import collections
import hashlib
import json

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import dialog_envs
from dialog_envs.engine import loops, rollout
from dialog_envs.engine.batch import Batch
from dialog_envs.registry import make_task
from dialog_envs.schema_dialog import Domain
from tests.support.schema_checker import LAPTOP_FILE, MixedPolicy, judge_dialog
from tests.support.sizes import JIT, scale_sample_count

ENV_IDS = ["MultiWOZSchema-v0", "SchemaDialog-v0"]


def iterate_dialogs(task, policy, count, seed=0):
    for batch in rollout.iterate_batches(task, count, seed, held_out=False):
        collections.deque(rollout.run_episodes(batch, policy), maxlen=0)
        yield from batch.rows


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize(
    ("random_rate", "options"),
    [
        (0.05, {"error_rate": 0.3, "user": "unfriendly"}),
        (0.2, {"error_rate": 0.15}),
        (0.4, {"error_rate": 0.3}),
        (0.7, {"error_rate": 0.5, "reward": "sparse"}),
    ],
)
def test_independent_checker_agrees_with_is_success(env_id, random_rate, options):
    task, outcomes = make_task(env_id, **options), collections.Counter()
    domains = task.get_domains()
    for row in iterate_dialogs(task, MixedPolicy(task.expert(), random_rate), scale_sample_count(12_500)):
        assert judge_dialog(task.goal(row), task.transcript(row), domains) == row["outcome"]["is_success"]
        outcomes[int(row["outcome"]["failure_reason"])] += 1
    assert outcomes[0] and len(outcomes) >= (4 if JIT else 2)


def test_checker_rejects_corrupted_transcripts():
    task, rejection_counts = make_task("MultiWOZSchema-v0"), collections.Counter()
    for row in iterate_dialogs(task, task.expert(), 30):
        for intent in ("inform", "book"):
            transcript = task.transcript(row)
            acts = [act for turn in transcript[1::2] for act in turn.acts if act[0] == intent]
            if acts:
                acts[-1][3] = "a false value"
                assert not judge_dialog(task.goal(row), transcript, task.get_domains())
                rejection_counts[intent] += 1
    assert min(rejection_counts["inform"], rejection_counts["book"]) >= 5


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_dialogs_with_equal_spoken_history_have_equal_observations(env_id):
    env, expert = gym.make(env_id, user="unfriendly"), dialog_envs.expert(env_id)
    observations, goals = {}, collections.defaultdict(set)
    for seed in range(scale_sample_count(1500) + 100):
        observation, _ = env.reset(seed=seed)
        for _ in range(3):
            history = str([turn.acts for turn in env.transcript()])
            assert observations.setdefault(history, observation.tobytes()) == observation.tobytes()
            goals[history].add(str(env.goal()))
            observation, _, is_terminated, _, _ = env.step(expert.predict(observation)[0])
            if is_terminated:
                break
    assert sum(len(history_goals) > 1 for history_goals in goals.values()) > (50 if JIT else 3)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_observation_and_mask_ignore_goal_and_user_state_under_noise(env_id):
    task = make_task(env_id, error_rate=0.3)
    batch, probe = Batch(task, 64), Batch(task, 64)
    batch.rows["seed"] = batch.all_indices
    for step in rollout.run_episodes(batch, MixedPolicy(task.expert(), 0.2)):
        probe.rows[:] = np.roll(batch.rows, 1)  # another dialog's goal and user
        probe.rows["tracker"] = batch.rows["tracker"]
        np.testing.assert_equal(probe.get_observations(probe.all_indices), step.next_observations)
        np.testing.assert_equal(probe.get_action_masks(probe.all_indices), batch.get_action_masks(batch.all_indices))


def derive_mask(features, slot_count):
    """The documented mask, from a dict of observation features."""
    is_accepted = features["entity_accepted"]
    is_idle = is_accepted and not features["requests_pending"] and not features["booking_requested"]
    mask = [
        features["turn_started"] or is_idle,
        not is_accepted and not features["matches.0"],
        features["matches.0"],
        is_accepted and features["details_complete"],
    ]
    for prefix in (f"slot{slot}." for slot in range(slot_count)):
        has_role = any(features[prefix + role] for role in ("is_constraint", "is_key", "is_detail"))
        is_open = has_role and features[prefix + "top_belief"] < 1 - 2**-10
        mask += [
            is_accepted and features[prefix + "request_pending"],
            is_open,
            is_open and not features[prefix + "no_belief"],
        ]
    return list(map(bool, mask))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_mask_follows_from_observation_and_defines_redundant_acts(env_id):
    env = gym.make(env_id, error_rate=0.2, slot_count=14)
    policy, (observation, _) = MixedPolicy(env.task.expert(), 0.3), env.reset(seed=0)
    for _ in range(scale_sample_count(3000)):
        features, mask = dict(zip(env.observation_names, observation, strict=True)), env.action_masks()
        assert mask.tolist() == derive_mask(features, 14)
        action = policy.predict(observation[None], mask[None])[0][0]
        observation, _, is_terminated, _, _ = env.step(action)
        if is_terminated:
            observation, _ = env.reset()
        else:
            increase = observation[env.observation_names.index("redundant_acts_used")] - features["redundant_acts_used"]
            assert 3 * increase == pytest.approx(int(not mask[action]), abs=1e-6)


def test_failure_costs_every_remaining_turn():
    task = make_task("MultiWOZSchema-v0", reward="sparse")
    for row in iterate_dialogs(task, dialog_envs.random_policy("MultiWOZSchema-v0", 0), 100):
        outcome = row["outcome"]
        if not outcome["completed_domain_count"]:
            assert row["total_return"] == pytest.approx(-0.02 * (14 * len(task.goal(row)) + outcome["redundant_count"]))


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize(("error_rate", "minimum"), [(0.0, 0.995), (0.15, 0.95), (0.3, 0.88)])
def test_expert_succeeds_without_redundant_acts(env_id, error_rate, minimum):
    result = dialog_envs.evaluate(dialog_envs.expert(env_id), env_id, scale_sample_count(3000), error_rate=error_rate)
    assert result.success_rate >= minimum
    assert result["mean_redundant_acts"] == 0
    assert result["mean_acts"] > result.mean_turns


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_random_play_fails_and_failure_rates_sum_to_rest(env_id):
    result = dialog_envs.evaluate(dialog_envs.random_policy(env_id, 0), env_id, scale_sample_count(3000))
    assert result.success_rate < 0.01
    assert sum(rate for name, rate in result.items() if name.startswith("failure_rate.")) == pytest.approx(
        1 - result.success_rate
    )


def test_success_by_domain_counts_goals_with_that_domain():
    task = make_task("MultiWOZSchema-v0", error_rate=0.5)
    rows = [row.copy() for row in iterate_dialogs(task, task.expert(), 200)]
    metrics = task.metrics(np.array([row["outcome"] for row in rows]))
    expected = []
    for row in rows:
        goal, transcript = task.goal(row), task.transcript(row)
        if "hotel" in goal:
            turns = [turn._replace(acts=[act for act in turn.acts if act[1] == "hotel"]) for turn in transcript]
            expected.append(judge_dialog({"hotel": goal["hotel"]}, turns, task.get_domains()))
    assert metrics["success_rate.hotel"].tolist() == expected
    assert 0 < np.mean(expected) < 1


def test_user_behaviours_have_documented_rates():
    task, counts = make_task("SchemaDialog-v0", domains=LAPTOP_FILE), collections.Counter()
    count = scale_sample_count(3000)
    for row in iterate_dialogs(task, task.expert(), count):
        turns, goal = [[act[0] for act in turn.acts] for turn in task.transcript(row)[::2]], task.goal(row)["laptop"]
        counts.update(
            fails="fail_info" in goal,
            names="model" in goal["info"],
            asks_early="request" in turns[0],
            changes=["reqalts", "inform"] in turns,
            asks_alternative=["reqalts"] in turns,
        )
    expected = {"fails": 0.3, "names": 0.15, "asks_early": 0.13, "changes": 0.07, "asks_alternative": 0.17}
    assert {name: total / count for name, total in counts.items()} == pytest.approx(
        expected, abs=0.025 if JIT else 0.25
    )


def test_confidences_are_calibrated_beta_samples():
    task, error_rate = make_task("MultiWOZSchema-v0", error_rate=0.3), 0.3
    batch, informs, answers = Batch(task, scale_sample_count(2000)), [], []
    batch.rows["seed"] = batch.all_indices
    for step in rollout.run_episodes(batch, task.expert()):
        for row in batch.rows[step.row_indices]:
            size = row["user"]["utterance"]["size"]
            for spoken, heard in zip(
                row["user"]["utterance"]["acts"][:size], row["heard_utterance"]["acts"], strict=False
            ):
                if spoken["intent"] == 0 and spoken["slot"] >= 0:
                    informs.append((heard["confidence"], heard["value"] == spoken["value"]))
                elif spoken["intent"] in (2, 3):
                    answers.append(heard["intent"] != spoken["intent"])
    confidences, is_right = np.array(informs).T
    assert stats.kstest(confidences, stats.beta(3 * (1 - error_rate), 3 * error_rate).cdf).pvalue > 0.001
    for selection in (confidences < 0.5, confidences >= 0.5):
        assert is_right[selection].mean() == pytest.approx(confidences[selection].mean(), abs=0.025 if JIT else 0.2)
    assert np.mean(answers) == pytest.approx(error_rate / 3, abs=0.01 if JIT else 0.1)


def test_new_domain_compiles_nothing_and_envs_share_its_tables():
    first = gym.make("SchemaDialog-v0")
    domain = Domain(
        name="wide", table={f"c{column}": list(map(str, range(column, 500 + column))) for column in range(20)}, key="c0"
    )
    dispatcher_count = len(loops._dispatchers)
    envs = [gym.make("SchemaDialog-v0", domains=domain, slot_count=20) for _ in range(2)]
    assert len(loops._dispatchers) == dispatcher_count
    assert envs[0]._batch.tables is envs[1]._batch.tables
    assert envs[0]._batch.rows.nbytes == first._batch.rows.nbytes


@pytest.mark.parametrize(
    ("env_id", "expected"), [("MultiWOZSchema-v0", "03f841a6498a1e16"), ("SchemaDialog-v0", "67e126caea23306b")]
)
def test_dynamics_are_frozen(env_id, expected):
    """A regression digest of this implementation, since the dynamics of an ID must not change."""
    task, digest = make_task(env_id, error_rate=0.2), hashlib.sha256()
    for row in iterate_dialogs(task, MaskedRandomPolicy(), 60):
        acts = [turn.acts for turn in task.transcript(row)]
        digest.update(json.dumps([task.goal(row), acts, round(float(row["total_return"]), 6)]).encode())
    assert digest.hexdigest()[:16] == expected


class MaskedRandomPolicy:
    """Prefers the legal actions that make progress, with a stream that NumPy never changes."""

    def __init__(self):
        self.generator = np.random.RandomState(0)

    def predict(self, observations, action_masks):
        priorities = self.generator.random_sample(action_masks.shape) + 0.3 * (np.arange(action_masks.shape[1]) < 4)
        return (priorities + action_masks).argmax(axis=1), None
