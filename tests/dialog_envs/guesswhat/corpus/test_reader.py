"""Reading scenes and games."""

import copy
import gzip
import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialog_envs.guesswhat import Games, LearnedDeceiver, read_dialogs, read_games
from dialog_envs.guesswhat.corpus import reader
from dialog_envs.guesswhat.game.scenes import decode_scene
from dialog_envs.guesswhat.ontology.categories import CATEGORIES, COCO_IDS, KIND_BY_CATEGORY, KINDS
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES
from tests.support.scene_fixtures import ID, PARK, make_game, write_lines

DELETE = "delete"  # As a replacement value, this deletes the key.


def make_coco_document():
    annotations = [
        {"image_id": 7, "iscrowd": 0, "segmentation": [[1, 2]], **annotation} for annotation in make_game()["objects"]
    ]
    annotations += [annotations[0] | {"iscrowd": 1}, annotations[0] | {"area": 50}, annotations[0] | {"image_id": 8}]
    return {
        "images": [{"id": id, "width": 300, "height": 200} for id in (7, 8)],
        "annotations": [
            {name: value for name, value in annotation.items() if name != "category"} for annotation in annotations
        ],
        "categories": [{"id": 1, "name": "person"}, {"id": 18, "name": "dog"}],
    }


def make_dict_layout_game():
    list_layout = make_game()
    return {
        "dialogue_id": 1,
        "picture": list_layout["image"],
        "object_id": list_layout["object_id"],
        "qas": [{"q": qa["question"], "a": qa["answer"]} for qa in list_layout["qas"]],
        "objects": {
            str(id := annotation.pop("id")): annotation | {"object_id": id} for annotation in list_layout["objects"]
        },
    }


def replace_value(document, path, value):
    document = container = copy.deepcopy(document)
    for key in path[:-1]:
        container = container[key]
    if value == DELETE:
        del container[path[-1]]
    else:
        container[path[-1]] = value
    return document


def list_key_paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from list_key_paths(child, (*path, key))


def assert_same_objects(scene, annotations):
    actual = decode_scene(scene)["objects"]
    assert [annotation["category"] for annotation in actual] == [annotation["category"] for annotation in annotations]
    np.testing.assert_allclose(
        [annotation["bbox"] for annotation in actual], [annotation["bbox"] for annotation in annotations], atol=0.02
    )


@pytest.mark.parametrize("line", [make_game(), make_dict_layout_game()])
@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("games.jsonl", str.encode),
        ("GAMES.JSONL.GZ", lambda text: gzip.compress(text.encode())),
        ("windows.jsonl", lambda text: f"\r\n{text}\r\n  \r\n".encode("utf-8-sig")),
        ("case.jsonl", lambda text: text.replace("person", "Person").replace("Yes", " YES").encode()),
    ],
)
def test_both_layouts_yield_scene_target_and_dialog(tmp_path, line, name, encode):
    (tmp_path / name).write_bytes(encode(json.dumps(line)))
    games = read_games(tmp_path / name)
    assert decode_scene(games.scenes[0]) == PARK
    assert games.scenes["target"].tolist() == [2]
    assert games.dialogs.questions.tolist() == [0, -1, QUESTION_NAMES.index("half:left")]
    assert games.dialogs.answers.tolist() == [0, 1, 2]


def test_coco_reader_drops_crowds_and_small_objects_and_logs_skipped_scenes(tmp_path, caplog):
    (tmp_path / "instances.json").write_text(json.dumps(make_coco_document(), indent=1), encoding="utf-8-sig")
    games = read_games(tmp_path / "instances.json")
    assert [decode_scene(scene) for scene in games.scenes] == [PARK]
    assert "1 scenes kept; skipped: 1 with fewer than 3 objects" in caplog.text


def test_scenes_are_filtered_and_counted(tmp_path):
    small_objects = [{"category_id": 17, "bbox": [0, 0, 10, side]} for side in (10, 11)]
    lines = [
        replace_value(make_game(), ("objects", 0, "area"), 50),  # This decrements the target's index.
        replace_value(make_game(), ("objects", 2, "area"), 50),
        PARK | {"objects": PARK["objects"] * 5 + small_objects[:1], "guesswhat_split": "test"},
        PARK | {"objects": PARK["objects"] * 5 + small_objects},
    ]
    games = read_games(write_lines(tmp_path / "mixed.jsonl", *lines))
    assert (games.scenes["count"].tolist(), games.scenes["target"].tolist()) == ([3, 20], [1, -1])
    assert games.skipped == {"whose target is too small or a crowd": 1, "with more than 20 objects": 1}
    assert read_games(tmp_path / "mixed.jsonl", split="test").scenes["count"].tolist() == [20]


def test_modified_file_invalidates_the_cache(tmp_path):
    assert len(read_games(write_lines(tmp_path / "a.jsonl", make_game()))) == 1
    assert len(read_games(write_lines(tmp_path / "a.jsonl", make_game(), make_game()))) == 2


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("objects", 1, "category"), "persn", "Unknown category 'persn'. Did you mean 'person'"),
        (("object_id",), 99, "'object_id' 99 must match one object, but matches 0"),
        (("object_id",), DELETE, "'object_id', the target, is missing"),
        (("objects", 0, "id"), 12, "'object_id' 12 must match one object, but matches 2"),
        (("objects", 0, "bbox"), [1, 2, 3], "'bbox' must be four numbers"),
        (("objects", 0, "bbox"), [1, 2, float("nan"), 4], "'bbox' must be four numbers"),
        (("objects", 0, "bbox"), [900, 2, 30, 40], "'bbox' .* is outside its image"),
        (("image", "width"), 0, "'width' and 'height' must be"),
        (("qas", 0, "answer"), "maybe", "'answer' must be yes, no or n/a, not 'maybe'"),
        (("objects",), DELETE, "'objects' is missing"),
    ],
)
def test_invalid_line_error_names_file_and_line(tmp_path, path, value, message):
    with pytest.raises(ValueError, match=rf"invalid\.jsonl, line 2: {message}"):
        gym.make(
            ID, scenes=write_lines(tmp_path / "invalid.jsonl", make_game(), replace_value(make_game(), path, value))
        )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b"", "no usable scene"),
        ("a.jsonl", json.dumps(PARK | {"objects": []}).encode(), "no usable scene .*1 with fewer than 3"),
        ("a.jsonl", b'\n{"objects": [', "line 2: not valid JSON"),
        ("a.jsonl", b"[" * 100_000, "line 1: the JSON is nested too deeply"),
        ("a.jsonl", json.dumps(make_game()).encode("utf-16"), "not UTF-8"),
        ("a.jsonl", gzip.compress(b"{}"), r"end in \.gz"),
        ("a.jsonl.gz", b"{}", "not a complete gzip file"),
        ("a.jsonl.gz", gzip.compress(json.dumps(make_game()).encode())[:-20], "not a complete gzip file"),
        ("a.json", f"{json.dumps(make_game())}\n{json.dumps(make_game())}".encode(), r"ends in \.jsonl"),
        (
            "a.json",
            json.dumps(replace_value(make_coco_document(), ("annotations", 1, "image_id"), 9)).encode(),
            "annotation 2: 'image_id' 9",
        ),
        (
            "a.json",
            json.dumps(replace_value(make_coco_document(), ("categories", 1, "name"), "wolf")).encode(),
            "Unknown category 'wolf'",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_the_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_games(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("MAX_COCO_BYTES", "a.json.gz"),
        *((limit, "a.jsonl.gz") for limit in ("MAX_GAMES_BYTES", "MAX_LINE_BYTES", "MAX_LINES")),
    ],
)
def test_size_limits_apply_after_decompression(tmp_path, monkeypatch, limit, name):
    monkeypatch.setattr(reader, limit, 500)
    (tmp_path / name).write_bytes(gzip.compress((b" " * 600 + b"\n") * 10 + b"\n" * 600))
    with pytest.raises(ValueError, match="limit"):
        read_games(tmp_path / name)


REPLACEMENT_VALUES = [
    DELETE,
    None,
    True,
    -1,
    0.5,
    10**400,
    1e308,
    float("inf"),
    "",
    "7",
    "abcd",
    [],
    [[]],
    {},
    {"a": 1},
]


@pytest.mark.parametrize(
    ("name", "document"),
    [("a.jsonl", make_game()), ("a.jsonl", make_dict_layout_game()), ("a.json", make_coco_document())],
)
@settings(max_examples=150)
@given(data=st.data())
def test_mutated_document_yields_valid_scenes_or_error_naming_the_file(tmp_path_factory, name, document, data):
    mutated = replace_value(
        document,
        data.draw(st.sampled_from(list(list_key_paths(document)))),
        data.draw(st.sampled_from(REPLACEMENT_VALUES)),
    )
    file = write_lines(tmp_path_factory.mktemp("mutation") / name, mutated)
    try:
        games = read_games(file)
    except ValueError as error:
        assert str(file) in str(error)
    else:
        env = gym.make(ID, scenes=games, observation="raw")
        assert env.observation_space.contains(env.reset()[0])


def test_manually_constructed_games_are_validated(tmp_path):
    games = read_games(write_lines(tmp_path / "a.jsonl", make_game()))
    scenes = games.scenes.copy()
    scenes["categories"][0, 0] = 200
    with pytest.raises(ValueError, match=r"'categories'\] has the value 200"):
        gym.make(ID, scenes=Games(scenes, games.dialogs))


def test_dialog_statistics_do_not_require_scenes(tmp_path):
    dialogs = [["no", "no", "no"], ["yes", "no", "n/a", "no"], ["yes"], []]
    lines = [
        {"qas": [{"q": "is it red" if answer == "no" else "a dog", "a": answer} for answer in answers]}
        for answers in dialogs
    ]
    assert read_dialogs(write_lines(tmp_path / "a.jsonl", *lines)).compute_statistics() == {
        "dialogs": 4, "questions": 8, "mean_length": 2, "median_length": 2, "max_length": 4,
        "yes_share": 2 / 8, "no_share": 5 / 8, "n/a_share": 1 / 8,
        "spam_share": 2 / 4, "spam_share_of_two_or_more": 1 / 2, "matched_share": 3 / 8,
    }  # fmt: skip


def test_sample_games_load_with_boxes_and_targets(shared_data):
    game_count = 0
    for name in ("compguesswhat.train.jsonl.gz", "compguesswhat.valid.jsonl.gz", "official_format_games.jsonl"):
        file = shared_data / "guesswhat" / name
        text = gzip.decompress(file.read_bytes()) if name.endswith(".gz") else file.read_bytes()
        games = read_games(file)
        for line, scene, length in zip(
            map(json.loads, text.splitlines()), games.scenes, games.dialogs.lengths, strict=True
        ):
            assert_same_objects(scene, line["objects"])
            assert line["objects"][scene["target"]]["id"] == line["object_id"]
            assert length == len(line["qas"])
            game_count += 1
    assert game_count == 14


def test_coco_sample_loads_with_matching_boxes_and_categories(shared_data):
    file = shared_data / "guesswhat" / "tiny_instances_val2017.json"
    sample = json.loads(file.read_text())
    categories = [(COCO_IDS[index], name, KINDS[KIND_BY_CATEGORY[index]]) for index, name in enumerate(CATEGORIES)]
    assert categories == [(entry["id"], entry["name"], entry["supercategory"]) for entry in sample["categories"]]
    annotations = [
        entry | {"category": CATEGORIES[COCO_IDS.index(entry["category_id"])]}
        for entry in sample["annotations"]
        if not entry["iscrowd"] and entry["area"] > 50
    ]
    by_image = [
        [annotation for annotation in annotations if annotation["image_id"] == image["id"]]
        for image in sample["images"]
    ]
    games = read_games(file)
    assert len(games) + sum(games.skipped.values()) == 80
    for scene, expected in zip(games.scenes, [entry for entry in by_image if 3 <= len(entry) <= 20], strict=True):
        assert_same_objects(scene, expected)


@pytest.mark.parametrize(
    ("spellings", "index"),
    [(["y", "Y", "Yes.", "yes!", True], 0), (["n", " N ", "No.", False], 1), (["NA", "N.A.", "Not applicable"], 2)],
)
def test_corpus_reader_accepts_abbreviated_answers(tmp_path, spellings, index):
    path = write_lines(tmp_path / "games.jsonl", make_game(qas=[("Is it a dog?", answer) for answer in spellings]))
    assert read_dialogs(path).answers.tolist() == read_games(path).dialogs.answers.tolist() == [index] * len(spellings)


def test_paths_may_be_strings_with_a_tilde(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "games.jsonl", make_game())
    write_lines(tmp_path / "~backup.jsonl", make_game(), make_game())
    assert [len(read_games(path)) for path in ("~/games.jsonl", "~backup.jsonl")] == [1, 2]
    assert read_dialogs("~/games.jsonl").lengths.tolist() == [3]
    LearnedDeceiver.fit("~/games.jsonl", "goal", updates=1).save("~/deceiver.safetensors")
    assert (tmp_path / "deceiver.safetensors").is_file()
    env = gym.make(ID, p_nc=1, scenes="~/games.jsonl", deceivers="~/deceiver.safetensors")
    assert env.task.partner_policy().access == "goal"
