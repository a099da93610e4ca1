"""Questions, answerers, rewards and observations, against independently computed values."""

import collections
import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES
from tests.support.scene_fixtures import (
    ID,
    NON_COOP,
    PARK,
    ask_question,
    compute_tolerance,
    label_observation,
    make_park_env,
    play_rounds,
    scale_count,
)

KIND_BY_CATEGORY = {"person": "person", "dog": "animal", "cat": "animal", "car": "vehicle", "toothbrush": "indoor"}
# Sides are powers of two, so that a centre on a border, or a tie, is exact.
OBJECTS = st.fixed_dictionaries(
    {
        "category": st.sampled_from(list(KIND_BY_CATEGORY)),
        "bbox": st.tuples(*[st.sampled_from(range(0, 129, 16))] * 2, *[st.sampled_from([8, 32, 64, 128])] * 2),
    }
)
SCENES = st.lists(OBJECTS, min_size=3, max_size=20).map(
    lambda annotations: {"width": 256, "height": 256, "objects": annotations}
)
ROUNDS = st.lists(st.tuples(st.sampled_from(QUESTION_NAMES[78:]), st.sampled_from(["yes", "no", "n/a"])), max_size=4)


def compute_true_answers(scene, index):
    """Return the true answer to each question for the object at `index`."""
    annotations = scene["objects"]
    xs = [(annotation["bbox"][0] + annotation["bbox"][2] / 2) / scene["width"] for annotation in annotations]
    ys = [(annotation["bbox"][1] + annotation["bbox"][3] / 2) / scene["height"] for annotation in annotations]
    areas = [
        annotation["bbox"][2] * annotation["bbox"][3] / scene["width"] / scene["height"] for annotation in annotations
    ]
    category, side, level = (
        annotations[index]["category"],
        ["left", "right"][xs[index] >= 0.5],
        ["top", "bottom"][ys[index] >= 0.5],
    )
    yes = {
        f"category:{category}",
        f"kind:{KIND_BY_CATEGORY[category]}",
        f"half:{side}",
        f"half:{level}",
        f"quadrant:{level} {side}",
    }
    yes |= {
        "column:" + ["left", "centre", "right"][int(xs[index] * 3)],
        "row:" + ["top", "middle", "bottom"][int(ys[index] * 3)],
    }
    yes |= {"size:large"} if areas[index] >= 0.1 else {"size:small"} if areas[index] < 0.01 else set()
    group = [other for other, annotation in enumerate(annotations) if annotation["category"] == category]
    by_x, by_y, by_area = (sorted(group, key=values.__getitem__) for values in (xs, ys, areas))
    indices_by_rank = {
        "leftmost": by_x[:1], "second": by_x[1:2], "third": by_x[2:3], "fourth": by_x[3:4],
        "rightmost": by_x[-1:], "left half": by_x[: len(group) // 2],
        "top": by_y[:1], "bottom": by_y[-1:], "smallest": by_area[:1], "largest": by_area[-1:],
    }  # fmt: skip
    yes |= {f"rank:{rank}" for rank, indices in indices_by_rank.items() if index in indices}
    return {
        name: "n/a" if name.startswith("rank") and len(group) == 1 else "yes" if name in yes else "no"
        for name in QUESTION_NAMES
    }


def compute_likelihood(answer, true_answer, noise=0.1):
    return (
        (1.0 if answer == true_answer else 1e-6)
        if "n/a" in (answer, true_answer)
        else 1 - noise
        if answer == true_answer
        else noise
    )


def compute_entropy(probabilities):
    return -sum(value * math.log2(value) for value in probabilities if value > 0)


def test_answers_match_a_worked_example():
    env = make_park_env(1, rounds=20)
    yes = ["category:person", "half:right", "half:top", "column:centre", "size:small", "rank:second", "rank:top"]
    no = ["category:dog", "kind:animal", "quadrant:top left", "size:large", "rank:left half", "rank:largest"]
    assert [ask_question(env, name) for name in yes + no] == ["yes"] * len(yes) + ["no"] * len(no)
    env = make_park_env(3)
    assert [ask_question(env, name) for name in ("kind:animal", "rank:leftmost", "row:bottom")] == ["yes", "n/a", "yes"]


@settings(max_examples=20)
@given(SCENES, st.data())
def test_noiseless_answers_match_the_reference(scene, data):
    target = data.draw(st.integers(0, len(scene["objects"]) - 1))
    envs = gym.make_vec(ID, len(QUESTION_NAMES), answer_noise=0)
    envs.reset(options={"scene": scene, "target": target})
    envs.step(np.arange(len(QUESTION_NAMES)))
    answers = {name: envs.transcript(index)[1].acts[0][1] for index, name in enumerate(QUESTION_NAMES)}
    assert answers == compute_true_answers(scene, target)


@given(SCENES, ROUNDS)
def test_features_match_bayes_rule_and_mutual_information(scene, rounds):
    env = play_rounds(rounds, reset_options={"scene": scene})
    features = label_observation(env, env.observe("questioner")["observation"])
    table = [compute_true_answers(scene, index) for index in range(len(scene["objects"]))]
    inverted = {"yes": "no", "no": "yes", "n/a": "n/a"}
    honest = np.array([math.prod(compute_likelihood(answer, row[name]) for name, answer in rounds) for row in table])
    contradicting = np.array(
        [math.prod(compute_likelihood(answer, inverted[row[name]]) for name, answer in rounds) for row in table]
    )
    belief = honest / honest.sum()
    assert [features[f"belief:{index}"] for index in range(20)] == pytest.approx(
        [*belief] + [0] * (20 - len(belief)), abs=1e-6
    )

    spam = np.mean([all(answer == constant for _, answer in rounds) for constant in ("yes", "no")])
    fits = np.array([honest.mean(), contradicting.mean(), spam, 3.0 ** -len(rounds)])
    hypotheses = ("honest", "contradiction", "spam", "random")
    assert [features[f"fit:{hypothesis}"] for hypothesis in hypotheses] == pytest.approx(fits / fits.sum(), abs=1e-6)

    channel = {"yes": [0.9, 0.1, 0], "no": [0.1, 0.9, 0], "n/a": [0, 0, 1]}
    for name in QUESTION_NAMES:
        given_target = np.array([channel[row[name]] for row in table])
        gain = compute_entropy(belief @ given_target) - belief @ [compute_entropy(value) for value in given_target]
        assert features[f"gain:{name}"] ** 0.25 * features["best gain"] * math.log2(3) == pytest.approx(gain, abs=0.006)


def test_contradiction_inverts_yes_and_no():
    env = make_park_env(3, "contradiction")
    assert [ask_question(env, name) for name in ("category:dog", "category:cat", "rank:top")] == ["no", "yes", "n/a"]


@pytest.mark.parametrize("answerer", ["spam", "alternate"])
def test_spam_is_constant_and_alternate_describes_another_object(answerer):
    env, names = (
        gym.make(NON_COOP, answer_noise=0.3 * (answerer == "spam")),
        ["column:left", "half:top", "rank:rightmost"],
    )
    answer_sequences = set()
    for seed in range(40):
        env.reset(seed=seed, options={"scene": PARK, "target": 1, "answerer": answerer})
        answer_sequences.add(tuple(ask_question(env, name) for name in names))
    alternate_sequences = {tuple(compute_true_answers(PARK, index)[name] for name in names) for index in (0, 2, 3)}
    assert answer_sequences == ({("yes",) * 3, ("no",) * 3} if answerer == "spam" else alternate_sequences)


@pytest.mark.parametrize(("answerer", "yes_rate"), [("cooperative", 0.2), ("contradiction", 0.8), ("alternate", 0.2)])
def test_answer_noise_sets_the_inversion_rate(answerer, yes_rate):
    count = scale_count(4000)
    envs = gym.make_vec(NON_COOP, count, answer_noise=0.2)
    envs.reset(seed=0, options={"scene": PARK, "answerer": answerer})
    is_yes = envs.step(np.full(count, QUESTION_NAMES.index("category:cat")))[0][:, layout.ANSWER_COUNTS] > 0
    assert is_yes.mean() == pytest.approx(yes_rate, abs=compute_tolerance(count))


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, {"cooperative": 0.5, "spam": 0.095, "contradiction": 0.2025, "alternate": 0.2025}),
        ({"p_nc": 0.8, "deceivers": {"spam": 3, "alternate": 1}}, {"cooperative": 0.2, "spam": 0.6, "alternate": 0.2}),
        ({"p_nc": 1, "deceivers": "contradiction"}, {"contradiction": 1}),
    ],
)
def test_answerer_frequencies_match_the_options(options, shares):
    count = scale_count(3000)
    envs = gym.make_vec(NON_COOP, count, **options)
    envs.reset(seed=0)
    answerer_counts = collections.Counter(envs.goal(index)["answerer"] for index in range(count))
    assert {name: frequency / count for name, frequency in answerer_counts.items()} == pytest.approx(
        shares, abs=compute_tolerance(count)
    )


@pytest.mark.parametrize(
    ("objective", "rewards"), [("object", [1, 1, 0, 0]), ("cooperation", [0, 1, 1, 0]), ("mixed", [0.5, 1, 0.5, 0])]
)
def test_objective_weights_the_object_and_verdict_rewards(objective, rewards):
    guesses = {
        "2:cooperative": (True, False),
        "2:deceptive": (True, True),
        "0:deceptive": (False, True),
        "19:cooperative": (False, False),
    }
    for (guess, (is_object_right, is_verdict_right)), reward in zip(guesses.items(), rewards, strict=True):
        env = make_park_env(2, "spam", objective=objective)
        keys = ("is_success", "object_right", "cooperation_right", "non_cooperative")
        assert env.step(0)[1:] == (0.0, False, False, dict.fromkeys(keys, False))
        info = {
            "is_success": is_object_right,
            "object_right": is_object_right,
            "cooperation_right": is_verdict_right,
            "non_cooperative": True,
        }
        assert env.step(env.action_names.index(f"guess:{guess}"))[1:] == (reward, True, False, info)


def test_likeliest_guess_follows_the_answers():
    env = make_park_env(2)
    ask_question(env, "column:right")
    assert env.step(env.action_names.index("guess:likeliest:cooperative"))[1] == 1.0
    assert env.transcript()[-2].text == "It is object 2 person, and you were cooperative."


def test_question_after_the_last_round_is_masked_and_forfeits():
    env = make_park_env(3, rounds=1, objective="mixed", env_id=ID)
    assert env.action_masks()[:118].all()
    ask_question(env, "category:dog")
    legal_actions = np.array(env.action_names)[env.action_masks()].tolist()
    assert legal_actions == [f"guess:{pick}:cooperative" for pick in (0, 1, 2, 3, "likeliest")]
    assert env.step(0)[1:3] == (0.0, True)


@pytest.mark.parametrize(("answerer", "reward"), [("cooperative", 1.0), ("contradiction", 0.5)])
def test_ask_only_terminates_with_the_fixed_guesser_and_detector(answerer, reward):
    env = make_park_env(3, answerer, rounds=2, ask_only=True, objective="mixed")
    assert env.action_space.n == 118
    assert not env.step(QUESTION_NAMES.index("category:cat"))[2]
    *_, actual_reward, terminated, _, info = env.step(QUESTION_NAMES.index("category:dog"))
    assert (actual_reward, terminated, info["cooperation_right"]) == (reward, True, True)


def test_raw_observation_contains_the_scene_and_answers():
    env = make_park_env(3, observation="raw")
    features = label_observation(env, env.step(QUESTION_NAMES.index("kind:animal"))[0])
    expected = {
        "object 3:dog": 1,
        "object 3:x": 0.4,
        "object 3:y": 0.75,
        "object 3:height": 0.2,
        "heard:kind:animal:yes": 0.2,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected)
    assert np.count_nonzero(list(features.values())) == 1 + 4 * 5 + 1


@settings(max_examples=25)
@given(
    st.fixed_dictionaries(
        {
            "rounds": st.sampled_from([1, 3, 20]),
            "answer_noise": st.sampled_from([0, 0.1, 0.5]),
            "p_nc": st.sampled_from([0, 0.5, 1]),
            "ask_only": st.booleans(),
            "observation": st.sampled_from(["features", "raw"]),
            "seat": st.sampled_from(["questioner", "answerer"]),
            "access": st.sampled_from(list(layout.ACCESS)),
        }
    )
)
def test_observations_stay_in_their_space_under_any_options(options):
    envs, generator = gym.make_vec(ID, 3, **options), np.random.default_rng(0)
    assert envs.observation_space.contains(envs.reset(seed=0)[0])
    termination_count = 0
    for _ in range(23):
        observations, _, terminated, *_ = envs.step(generator.integers(min(envs.single_action_space.n, 118), size=3))
        assert envs.observation_space.contains(observations)
        termination_count += terminated.sum()
    assert termination_count >= 3
