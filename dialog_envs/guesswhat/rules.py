"""The rules of a game: a scene is drawn, questions are answered, and the questioner guesses."""

from dialog_envs.core import rng
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.agents import answerers, detector, expert
from dialog_envs.guesswhat.game import belief, generator, observations
from dialog_envs.guesswhat.ontology.questions import LIKELIEST, MAX_OBJECTS, N_QUESTIONS
from dialog_envs.guesswhat.ontology.state import ANSWERER, NO_INDEX, QUESTIONER, Answerer, Tables


@compiled
def reset(row: Row, tables: Tables) -> None:
    """Draw the scene, the target and the answerer, unless reset options supply them."""
    stream = row["task_stream"]
    if row["has_given_scene"]:
        _copy_scene(row, row["given_scene"], False)
    elif len(tables.scenes):
        _copy_scene(row, tables.scenes[rng.below(stream, len(tables.scenes))], True)
    else:
        generator.draw_scene(row, tables.constants[0], row["given_scene"])
        _copy_scene(row, row["given_scene"], True)
    answerers.draw_answerer(row)
    belief.reset_belief(row)
    row["has_given_scene"], row["given_answerer"] = False, NO_INDEX
    row["guessed_object"], row["random_value"] = NO_INDEX, 0.0


@compiled
def _copy_scene(row: Row, source: Row, shuffle: bool) -> None:
    """Copy `source` to `row["scene"]`. With `shuffle`, an object's index carries no information about the target."""
    scene, permutation, object_count = row["scene"], row["permutation"], int(source["count"])
    for index in range(object_count):
        permutation[index] = index
    if shuffle:
        rng.shuffle(row["task_stream"], permutation, object_count)
    scene["count"], scene["target"] = object_count, rng.below(row["task_stream"], object_count)
    for axis in range(2):
        scene["image_size"][axis] = source["image_size"][axis]
    for index in range(object_count):
        scene["categories"][index] = source["categories"][permutation[index]]
        for component in range(4):
            scene["boxes"][index, component] = source["boxes"][permutation[index], component]
        if permutation[index] == source["target"]:
            scene["target"] = index


@compiled
def step(row: Row, tables: Tables, action: int) -> None:
    """Apply the current player's `action`."""
    if row["seat"] == ANSWERER:
        _apply_answer(row, tables, action)
    elif action >= N_QUESTIONS:
        _end_game(row, tables, (action - N_QUESTIONS) // 2, (action - N_QUESTIONS) % 2)
    elif row["round_index"] == row["max_rounds"]:
        _end_game(row, tables, NO_INDEX, NO_INDEX)  # A question after the last round forfeits.
    else:
        row["questions"][row["round_index"]] = action
        row["seat"], row["random_value"] = ANSWERER, rng.uniform(row["chance"])
        if row["partner_only_deceives"] and row["answerer"] == Answerer.COOPERATIVE:
            _apply_answer(row, tables, answerers.get_scripted_answer(row, tables.constants[0]))


@compiled
def _apply_answer(row: Row, tables: Tables, answer: int) -> None:
    belief.record_answer(row, tables.constants[0], row["questions"][row["round_index"]], answer)
    row["seat"] = QUESTIONER
    if row["ask_only"] and row["round_index"] == row["max_rounds"]:
        _end_game(row, tables, LIKELIEST, NO_INDEX)


@compiled
def _end_game(row: Row, tables: Tables, choice: int, verdict: int) -> None:
    belief.write_summary(row, row["features"])
    is_detected = detector.predict_deception(row["features"], tables.detector)
    row["guessed_object"] = belief.find_likeliest_object(row) if choice == LIKELIEST else choice
    row["guessed_deceptive"] = is_detected if row["ask_only"] else verdict == 1
    row["over"] = True

    outcome, is_deceptive = row["outcome"], row["answerer"] != Answerer.COOPERATIVE
    outcome["object_right"] = row["guessed_object"] == row["scene"]["target"]
    outcome["cooperation_right"] = choice != NO_INDEX and row["guessed_deceptive"] == is_deceptive
    outcome["detector_right"] = is_detected == is_deceptive
    outcome["non_cooperative"], outcome["answerer"] = is_deceptive, row["answerer"]
    outcome["objects"] = row["scene"]["count"]
    answerer_wins = outcome["object_right"] != is_deceptive
    outcome["is_success"] = answerer_wins if row["agent"] == ANSWERER else outcome["object_right"]

    weight = row["object_weight"]
    row["owed"][QUESTIONER] += weight * outcome["object_right"] + (1.0 - weight) * outcome["cooperation_right"]
    row["owed"][ANSWERER] += answerer_wins


@compiled
def observe(row: Row, tables: Tables, seat: int, out: Array) -> None:
    """Write the observation of player `seat` to `out`."""
    observations.write_observation(row, tables.constants[0], seat, out)


@compiled
def legal(row: Row, tables: Tables, seat: int, out: Array) -> None:
    """Write the action mask of player `seat` to `out`."""
    if seat == ANSWERER or row["ask_only"]:
        out[:] = True
        return
    out[:N_QUESTIONS] = row["round_index"] < row["max_rounds"]
    for choice in range(MAX_OBJECTS + 1):
        is_legal = choice < row["scene"]["count"] or choice == LIKELIEST
        out[N_QUESTIONS + 2 * choice] = is_legal
        out[N_QUESTIONS + 2 * choice + 1] = is_legal and row["p_nc"] > 0.0


@inlined
def scripted_action(row: Row, tables: Tables) -> int:
    """Return the scripted partner's action."""
    if row["seat"] == ANSWERER:
        return answerers.get_scripted_answer(row, tables.constants[0])
    belief.write_features(row, tables.constants[0], row["features"])
    return expert.select_questioner_action(row, tables, row["features"])
