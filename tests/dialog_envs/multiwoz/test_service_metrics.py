"""The service metrics against counts from transcripts."""

import collections

import gymnasium as gym
import numpy as np
import pytest

from dialog_envs.engine import rollout
from dialog_envs.multiwoz.ontology.schema import get_field_name
from dialog_envs.registry import make_task
from tests.support.sizes import scale_sample_count


def count_service(goal, transcript):
    """Count for a successful dialog. A request that the user never made was answered before its question."""
    acts = [(turn.speaker, *act) for turn in transcript for act in turn.acts]
    requests = {
        (domain.lower(), get_field_name(domain.lower(), slot))
        for speaker, intent, domain, slot, _ in acts
        if (speaker, intent) == ("user", "Request")
    }
    counts = collections.Counter()
    for domain, parts in goal.items():
        counts["answers"] += len(parts.get("reqt", ()))
        counts["early_answers"] += sum((domain, field) not in requests for field in parts.get("reqt", ()))
        counts["bookings"] += "book" in parts
    return counts


def test_early_answers_and_bookings_equal_counts_from_transcripts():
    task, totals = make_task("MultiWOZ-v0"), collections.Counter()
    (batch,) = rollout.iterate_batches(task, scale_sample_count(300), 0, held_out=True)
    collections.deque(rollout.run_episodes(batch, task.expert()), maxlen=0)
    for row in batch.rows:
        counts = count_service(task.goal(row), task.transcript(row))
        assert {name: row["outcome"][name] for name in counts} == counts
        totals.update(counts)
    rate = task.metrics(batch.rows["outcome"])["early_answer_rate"].mean()
    assert 0 < rate == pytest.approx(totals["early_answers"] / totals["answers"])


@pytest.mark.parametrize(
    ("info", "actions", "expected"),
    [
        ({"area": "west"}, ["Booking-Book(Ref)"] * 2, True),
        ({"area": "west"}, ["Hotel-Recommend(Name)", "Booking-Book(Ref)"], False),
        ({"area": "west"}, ["general-reqmore", "Booking-Book(Name,Ref)"], False),
        ({"area": "west"}, ["Booking-Book(Name,Ref)", "Booking-Book(Ref)"], True),  # The first attempt says nothing.
        ({"name": "avalon"}, ["Booking-Book(Ref)"] * 2, False),
    ],
)
def test_booking_is_unnamed_unless_a_speaker_names_its_venue(info, actions, expected):
    env = gym.make("MultiWOZ-v0")
    env.reset(
        seed=0, options={"goal": {"hotel": {"info": info, "book": {"people": "2", "day": "monday", "stay": "1"}}}}
    )
    *_, last_info = [env.step(env.action_names.index(name))[4] for name in actions]
    assert last_info["is_success"]
    np.testing.assert_equal(env.task.metrics(env._batch.rows["outcome"])["unnamed_booking_rate"], [expected])
    assert expected != any(act[2] == "Name" for turn in env.transcript() for act in turn.acts)
