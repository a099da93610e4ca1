"""The dialog manager, and the human corpus that shares its state."""

import json

import gymnasium as gym
import numpy as np
import pytest

import dialog_envs
from dialog_envs import multiwoz
from dialog_envs.multiwoz.corpus.formats import read_dialogs
from dialog_envs.schema_dialog import DialogManager
from reward_wrappers import Demonstrations
from tests.support.sizes import JIT, scale_sample_count

EXPERT = dialog_envs.expert("MultiWOZSchema-v0")


class RepeatingPolicy:
    def __init__(self, *actions):
        self.actions = list(actions)

    def predict(self, observations):
        return np.array([self.actions.pop(0) if len(self.actions) > 1 else self.actions[0]]), None


@pytest.mark.parametrize("env_id", ["MultiWOZSchema-v0", "SchemaDialog-v0"])
def test_manager_reproduces_observations_and_acts_of_env(env_id):
    env = gym.make(env_id, user="unfriendly")
    expert = env.task.expert()
    manager = DialogManager(expert, list(env.task.get_domains().values()), act_format="native")
    for seed in range(scale_sample_count(150)):
        (observation, _), is_terminated, observations = env.reset(seed=seed), False, []
        while not is_terminated:
            observations.append(observation.tolist())
            observation, _, is_terminated, _, _ = env.step(expert.predict(observation)[0])
        manager.init_session()
        transcript, actual_observations = env.transcript(), []
        for user_turn, system_turn in zip(transcript[::2], transcript[1::2], strict=False):
            assert [act for act in manager.predict(user_turn.acts) if act[2] != "ref"] == system_turn.acts
            actual_observations += [observation.tolist() for observation in manager.observations]
        assert actual_observations == observations


def test_booking_calls_reserve_once_and_reports_refusal(cafe):
    calls = []

    def reserve(domain, entity, details):
        calls.append((domain, entity["phone"], details))
        return None if details["day"] == "monday" else "R7"

    manager = DialogManager(EXPERT, cafe, reserve)
    assert manager.predict([["Inform", "CAFE", "Price", "3.50"]]) == [["offer", "cafe", "name", "Alder"]]
    assert manager.predict([["inform", "", "seats", 12]]) == [["request", "cafe", "day", "?"]]
    assert manager.predict([["inform", "cafe", "day", "Monday"]])[0] == ["nobook", "cafe", "none", "none"]
    for _ in range(2):
        assert ["book", "cafe", "ref", "R7"] in manager.predict([["inform", "cafe", "day", "friday"]])
    assert calls == [("cafe", "111", {"seats": "12", "day": day}) for day in ("monday", "friday")]
    assert manager.predict([["bye", "general", "none", "none"]]) == [["bye", "general", "none", "none"]]


def test_low_confidence_is_verified_before_booking(cafe):
    manager = DialogManager(EXPERT, cafe)
    manager.predict([["inform", "cafe", "name", "elm"]])
    reply = manager.predict([["inform", "cafe", "seats", "2", 0.6], ["inform", "cafe", "day", "friday"]])
    assert reply == [["confirm", "cafe", "seats", "2"]]
    assert ["book", "cafe", "ref", "00000003"] in manager.predict([["affirm", "none", "none", "none"]])


def test_unknown_value_matches_nothing_and_empty_value_retracts_it(cafe):
    manager = DialogManager(EXPERT, cafe)
    assert manager.predict([["inform", "cafe", "drink", "cocoa"]]) == [["nooffer", "cafe", "drink", "cocoa"]]
    assert manager.predict([["inform", "cafe", "drink", ""]])[0][0] == "offer"


def test_redundant_booking_and_false_nooffer_are_dropped(cafe):
    manager = DialogManager(RepeatingPolicy(1, 3, 0, 3, 2), cafe, reserve=lambda *_: "R1")
    manager.predict(
        [["inform", "cafe", "name", "elm"], ["inform", "cafe", "seats", "2"], ["inform", "cafe", "day", "friday"]]
    )
    assert manager.predict([])[0][0] == "book"
    assert manager.predict([]) == [["reqmore", "general", "none", "none"]]


def test_ignored_question_counts_as_dontcare():
    manager = DialogManager(EXPERT, act_format="native")
    questions = [manager.predict([["inform", "train", "none", "none"]])[0] for _ in range(4)]
    assert [act[0] for act in questions] == ["request"] * 3 + ["offer"]
    assert {act[2] for act in questions[:3]} == {"departure", "destination", "day"}


@pytest.mark.parametrize(
    ("acts", "message"),
    [
        ("hello", "must be a list"),
        ([["inform", "cafe", "area"]], "index 1"),
        ([["tell", "cafe", "area", "north"]], "Unknown intent"),
        ([["inform", "bar", "area", "north"]], "Unknown domain"),
        ([["inform", "cafe", "arae", "north"]], "Did you mean 'area'"),
        ([["request", "cafe", "seats", "?"]], "Unknown slot to request"),
        ([["affirm", "cafe", "area", "north"]], "takes no slot"),
        ([["inform", "cafe", "price", "cheap"]], "number or time"),
        ([["inform", "cafe", "area", "north", 0]], "confidence"),
        ([["inform", "cafe", "area", "north", "high"]], "confidence"),
    ],
)
def test_invalid_turn_raises_and_keeps_state(cafe, acts, message):
    manager = DialogManager(EXPERT, cafe)
    manager.predict([["inform", "cafe", "name", "birch"]])
    with pytest.raises(ValueError, match=message):
        manager.predict(acts if isinstance(acts, str) else [["reqalts", "cafe", "", ""], *acts])
    assert manager.predict([["request", "cafe", "phone", "?"]])[0] == ["inform", "cafe", "phone", "222"]


def test_incompatible_policy_or_format_raises(cafe):
    with pytest.raises(ValueError, match="392 values"):
        DialogManager(dialog_envs.expert("MultiWOZ-v0"))
    with pytest.raises(ValueError, match="Unknown act_format 'convlab3'"):
        DialogManager(EXPERT, cafe, act_format="convlab3")
    policy = dialog_envs.ExportedPolicy([(np.zeros((177, 43)), np.zeros(43), "Identity")], env_id="MultiWOZSchema-v0")
    with pytest.raises(ValueError, match=r"schema_dialog\.DialogManager"):
        multiwoz.DialogManager(policy)


def test_convlab3_dialog_is_normalized_and_can_return_to_domain():
    manager = DialogManager(EXPERT, act_format="convlab3")
    route = [
        ["inform", "train", slot, value]
        for slot, value in (("departure", "Cambridge"), ("destination", "kings cross"), ("day", "Mon"))
    ]
    assert manager.predict([*route, ["inform", "train", "arrive by", "10 am"]])[0] == [
        "inform",
        "train",
        "train id",
        "TR7409",
    ]
    assert manager.predict([["inform", "hotel", "name", "acorn"]]) == [
        ["recommend", "hotel", "name", "acorn guest house"]
    ]
    reply = manager.predict([["request", "train", "leave at", ""], ["request", "hotel", "phone", ""]])
    assert ["inform", "train", "leave at", "09:00"] in reply
    assert ["inform", "hotel", "phone", "01223353888"] in reply
    details = [
        ["inform", "hotel", slot, value]
        for slot, value in (("book day", "the same day"), ("book people", "two"), ("book stay", "3"))
    ]
    reply = manager.predict(details)
    assert ["book", "hotel", "", "00000001"] in reply
    assert ["inform", "hotel", "book day", "monday"] in reply


def test_every_corpus_turn_gets_reply_and_bookings_are_complete(shared_data):
    manager, booking_count = DialogManager(EXPERT, act_format="convlab3"), 0
    for dialog in list(read_dialogs(shared_data / "multiwoz" / "test.json.zip", None))[: scale_sample_count(1000)]:
        manager.init_session()
        for exchange in dialog:
            reply = manager.predict(exchange.user_acts)
            assert reply
            for _, domain, _, _ in (act for act in reply if act[0] == "book"):
                details = {act[2] for act in reply if act[1] == domain and act[2].startswith("book ")}
                assert len(details) == (1 if domain == "train" else 3)
                booking_count += 1
    assert booking_count > (500 if JIT else 10)


def test_human_turns_become_single_acts(tmp_path):
    turns = [
        {"Restaurant-Inform": [["Food", "thai"]]},
        {"Restaurant-Request": [["Area", "?"]]},
        {"Restaurant-Inform": [["Area", "west"]], "Restaurant-Request": [["Phone", "?"]]},
        {"Restaurant-Inform": [["Name", "sala thong"], ["Phone", "01223323178"], ["Post", "cb28ex"]]},
        {"Restaurant-Inform": [["People", "2"], ["Day", "monday"], ["Time", "18:00"]]},
        {"Booking-Book": [["Ref", "X"]], "general-reqmore": [["none", "none"]]},
        {"general-bye": [["none", "none"]]},
        {"general-bye": [["none", "none"]]},
    ]
    (tmp_path / "corpus.json").write_text(json.dumps({"dialog": {"log": [{"dialog_act": acts} for acts in turns]}}))
    env = gym.make("MultiWOZSchema-v0", domains="restaurant")
    env.reset(seed=0)
    demonstrations = Demonstrations.read(env, tmp_path / "corpus.json")
    names = [env.describe_actions()[action] for action in demonstrations.actions]
    assert names == ["request(area)", "offer", "inform(phone)", "reqmore", "book", "reqmore"]
    assert demonstrations.dones.tolist() == [False] * 5 + [True]
