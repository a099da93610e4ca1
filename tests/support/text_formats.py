"""A valid document of each text format, its reader, and the mutations that the format permits."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from dialog_bench.reporting import collection, result_tables, summary
from dialog_bench.sweeps import manifest, sweep_file
from dialog_envs.guesswhat import read_games
from dialog_envs.guesswhat.game.scenes import decode_scene
from dialog_envs.multiwoz.corpus import read_corpus, read_goals
from dialog_envs.multiwoz.user.goal_format import encode_goal
from tests.support.multiwoz_corpus import build_convlab_turn, build_unified_turn
from tests.support.mutations import ANY, UNUSED, Accepts
from tests.support.scene_fixtures import PARK, make_game

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
RUN_DIRECTORY = next((RELEASED / "sweep").glob("*seed0"))
TEXT, NUMBER = "'' 'x'", "-1 1e30 0.5"
SLOT_VALUE = f"{TEXT} -1 1e30 1e400"  # text or an integer
REMOVABLE = Accepts(changed="removed")


class TextFormat(NamedTuple):
    document: Any
    read: Callable[[Path], Any]
    fields: dict[str, Accepts]


def convert_to_lists(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


def read_corpus_lists(path):
    return convert_to_lists(read_corpus(path))


def read_game_lists(path):
    games = read_games(path)
    scenes = [(decode_scene(scene), int(scene["target"])) for scene in games.scenes]
    return scenes, convert_to_lists(vars(games.dialogs)), games.is_successful.tolist()


def read_encoded_goals(path):
    return [[field.tobytes() for field in encode_goal(goal, True).values()] for goal in read_goals(path)]


def read_and_report_run(path):
    runs, _ = collection.collect_runs([path.parent])
    groups = summary.group_runs(runs)
    return (
        runs,
        result_tables.build_results_table(groups, 0.95).to_markdown(),
        result_tables.build_group_csv_table(groups, [], 0.95),
        result_tables.build_seed_csv_table(groups, [], 0.95),
    )


def serialize_document(file_name, document):
    """Return `document` as JSON, or as TOML if `file_name` ends in `.toml`."""

    def format_toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {format_toml(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(format_toml, value))}]"
        return json.dumps(value) if isinstance(value, str | bool) else str(value)

    if file_name.endswith(".toml"):
        return "\n".join(f"{json.dumps(key)} = {format_toml(value)}" for key, value in document.items()).encode()
    return json.dumps(document).encode()


CONVLAB_LOG = [
    build_convlab_turn({"Hotel-Inform": [["Price", "cheap"]]}),
    build_convlab_turn({"Booking-Book": [["Ref", "X"]]}, booked=True),
    build_convlab_turn({"Train-Inform": [["Dest", "ely"]]}),
    build_convlab_turn({"Train-Request": [["Day", "?"]]}),
]
CONVLAB_FIELDS = {
    r"a\.log\.\d": Accepts(changed="removed {} {x:1}"),  # A turn can be unannotated.
    r".*\.text": UNUSED,
    r".*\.dialog_act": Accepts(changed="removed null {}"),
    r".*\.dialog_act\.[\w-]+": Accepts(changed="removed []"),
    r".*\.dialog_act\.[\w-]+\.0": REMOVABLE,
    r".*\.dialog_act\.[\w-]+\.0\.0": Accepts(changed=TEXT),  # The slot. An unknown one is logged.
    r"a\.log\.[02]\.dialog_act\.[\w-]+\.0\.1": Accepts(changed=SLOT_VALUE),
    r"a\.log\.[13]\.dialog_act\.[\w-]+\.0\.1": Accepts(same=ANY.replace("removed", "")),  # Actions have no values.
    r"a\.log\.[02]\.metadata.*": UNUSED,
    r"a\.log\.1\.metadata": Accepts(changed="removed null {}"),
    r"a\.log\.1\.metadata\.hotel": REMOVABLE,
    r"a\.log\.1\..*\.booked": Accepts(same="[[]] ['x']", changed="[]"),  # Only the presence of a booking is used.
    r"a\.log\.1\..*\.booked\.0": Accepts(same=ANY.replace("removed", ""), changed="removed"),
    r"a\.log\.1\..*\.booked\.0\.ref": UNUSED,
    r"a\.log\.3\.metadata": Accepts(same="removed null {}"),  # No user turn follows it.
    r"a\.log\.3\.metadata\.hotel": Accepts(same="removed"),
    r"a\.log\.3\..*\.booked": Accepts(same="[[]] ['x']"),
}

UNIFIED_TURNS = [
    build_unified_turn("user", ("inform", "hotel", "price range", "cheap")),
    build_unified_turn("system", ("request", "hotel", "area", ""), booked=True),
]
UNIFIED_FIELDS = {
    r"0\.data_split": UNUSED,  # A file with one split is read whole.
    r".*\.binary": Accepts(same="removed"),
    r".*\.slot": Accepts(changed=TEXT),
    r"0\.turns\.0\..*\.value": Accepts(changed=f"removed {SLOT_VALUE}"),
    r"0\.turns\.1\..*\.value": UNUSED,
    r"0\.turns\.0\.booked.*": UNUSED,
    r"0\.turns\.1\.booked": Accepts(changed="removed {}"),
    r"0\.turns\.1\.booked\.hotel": Accepts(same="[[]] ['x']", changed="removed []"),
    r"0\.turns\.1\.booked\.hotel\.0": Accepts(same=ANY.replace("removed", ""), changed="removed"),
    r"0\.turns\.1\.booked\.hotel\.0\.ref": UNUSED,
}

MULTIWOZ_GOAL = {
    "hotel": {"info": {"area": "north"}, "reqt": ["phone"], "book": {"people": "2", "day": "monday", "stay": "3"}},
    "police": {"reqt": ["postcode"]},
}
MULTIWOZ_GOAL_FIELDS = {
    r".*goal\.(hotel|police)": Accepts(changed="removed {}"),
    r".*hotel\.(info|book)": Accepts(changed="removed null {}"),
    r".*hotel\.reqt": Accepts(changed="removed null [] {}"),  # ConvLab stores the requests as a dict.
    r".*hotel\.(info|book|reqt)\.\w+|.*police\.reqt": REMOVABLE,  # An empty domain is not part of the goal.
}

GAME_FIELDS = {
    "id": UNUSED,
    "qas": Accepts(changed="removed []"),
    r"qas\.\d": REMOVABLE,
    r"qas\.\d\.question": Accepts(changed=TEXT),
    r"qas\.0\.answer": Accepts(same="true"),  # It is "Yes".
    "status": Accepts(same="removed null", changed=TEXT),
    r"objects\.[013]": REMOVABLE,  # Object 2 is the target.
    r"objects\.[013]\.id": Accepts(same=ANY.replace("removed", "")),
    r"objects\.\d\.category": Accepts(same="removed"),  # `category_id` is its fallback.
    r"objects\.\d\.category_id": UNUSED,
    r"objects\.[013]\.area": Accepts(same="removed null 1e30 1e400", changed="0.5"),  # A small object is omitted.
    r"objects\.2\.area": Accepts(same="removed null 1e30 1e400"),
    r"objects\.\d\.bbox\.[01]": Accepts(changed="-1 0.5"),  # A box is clipped to the image.
    r"objects\.\d\.bbox\.[23]": Accepts(changed="1e30 0.5"),
}

COCO = {
    "images": [{"id": 1, "width": 300, "height": 200}],
    "categories": [{"id": 1, "name": "person"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": entry["bbox"], "area": 99, "iscrowd": 0} for entry in PARK["objects"]
    ],
}
COCO_FIELDS = {
    "categories": Accepts(same="removed []"),  # COCO's own category IDs are the default.
    r"categories\.0": Accepts(same="removed"),
    r"annotations\.\d": REMOVABLE,
    r".*\.area": Accepts(same="removed null 1e30 1e400", changed="0.5"),
    r".*\.iscrowd": Accepts(same="removed null", changed="true"),
    r".*\.bbox\.[01]": Accepts(changed="-1 0.5"),
    r".*\.bbox\.[23]": Accepts(changed="1e30 0.5"),
}


def load_short_run():
    """Return the released run record, with two curve points and one metric of the task."""
    run = json.loads((RUN_DIRECTORY / "run.json").read_text())
    names = ("frames", "seconds", "success_rate", "mean_return", "mean_turns", "score")
    return run | {
        "spec": run["spec"] | {"settings": {"gamma": 0.99}},
        "curve": [{name: point[name] for name in names} for point in run["curve"][1:]],
        "intervals": {name: run["intervals"][name] for name in names[2:]},
        "versions": {"numpy": "2.4.6"},
        "dialogs": ["text"],
    }


RUN_FIELDS = {
    r"spec\.(env|preset|algorithm)": Accepts(changed="'x'"),  # A report needs no installed env or algorithm.
    r"spec\.(reward|label)": Accepts(same="removed", changed="'x'"),
    r"spec\.(seed|cloning_epochs|warm_start)": Accepts(same="removed"),  # These have their default values.
    r"spec\.normalize_reward": Accepts(same="removed", changed="true"),
    r"spec\.demonstrations": Accepts(same="removed", changed="'x'"),
    r"spec\.(frames|n_envs|eval_every|eval_episodes)": REMOVABLE,
    r"spec\.reward_scale": Accepts(changed="removed 1e30 0.5"),
    r"spec\.settings": Accepts(changed="removed {} {x:1}"),
    r"spec\.settings\.gamma": Accepts(changed=ANY),  # The record stores any JSON value for an algorithm's setting.
    r"spec\.(env|reward)_options": Accepts(same="removed", changed="{x:1}"),
    r"curve\.\d": REMOVABLE,
    r"curve\.\d\.success_rate": Accepts(changed="0.5"),
    r"curve\.\d\.(seconds|mean_turns)": Accepts(changed="1e30 0.5"),
    r"curve\.\d\.mean_return": Accepts(changed=NUMBER),
    r"curve\.\d\.score": Accepts(changed=f"removed {NUMBER} 1e400 nan"),  # A task's own metric is any float.
    r"intervals\.score": REMOVABLE,
    r"intervals\.score\.0": Accepts(changed="-1 0.5 nan"),
    r"intervals\.score\.1": Accepts(changed="1e30 1e400 nan"),
    r"intervals\.\w+\.0": Accepts(changed="-1 0.5"),
    r"intervals\.\w+\.1": Accepts(changed="1e30 1e400"),  # One episode gives no finite bound.
    r"seconds": Accepts(changed="{} {x:1}"),
    r"versions": Accepts(changed="{}"),
    r"seconds\.\w+": Accepts(changed="removed 1e30 0.5"),
    r"dialogs": Accepts(changed="[] ['x']"),
    r"versions\.numpy|dialogs\.0": Accepts(changed=f"removed {TEXT}"),
}

SWEEP = {
    "envs": ["DesignWorld-v0"], "algorithms": "PPO", "rewards": ["GAIL"], "seeds": [1], "frames": 9, "label": "a",
    "n_envs": 2, "reward_scale": 0.25, "warm_start": "cloning", "normalize_reward": True, "grid": [{"eval_every": 7}],
    "env_options": {"w2": 0.25}, "reward_options": {"weight": 2},
    "settings": {"gamma": 0.75, "policy_kwargs": {"activation_fn": "ELU"}},
}  # fmt: skip
SWEEP_FIELDS = {
    r"seeds|frames|n_envs|warm_start|normalize_reward|grid|grid\.0\.eval_every": REMOVABLE,
    r"label": Accepts(changed=f"removed {TEXT}"),
    r"reward_scale|reward_options\.weight": Accepts(changed="removed 1e30 0.5"),
    r"\w+_options|settings|settings\.policy_kwargs": Accepts(changed="removed {}"),
    r"grid\.0": Accepts(changed="{}"),
    r"settings\.gamma|env_options\.w2": Accepts(changed="removed 0.5"),
    r"settings\.policy_kwargs\.activation_fn": REMOVABLE,
}

TEXT_FORMATS = {
    "convlab.json": TextFormat({"a": {"log": CONVLAB_LOG}}, read_corpus_lists, CONVLAB_FIELDS),
    "unified.json": TextFormat([{"data_split": "train", "turns": UNIFIED_TURNS}], read_corpus_lists, UNIFIED_FIELDS),
    "goals.json": TextFormat({"a": {"goal": MULTIWOZ_GOAL}}, read_encoded_goals, MULTIWOZ_GOAL_FIELDS),
    "games.jsonl": TextFormat(make_game(qas=[("Is it a person?", "Yes")]), read_game_lists, GAME_FIELDS),
    "coco.json": TextFormat(COCO, read_game_lists, COCO_FIELDS),
    "run.json": TextFormat(load_short_run(), read_and_report_run, RUN_FIELDS),
    "sweep.json": TextFormat(
        {"format": 1, "runs": ["a"]},
        lambda path: manifest.read_manifest(path.parent),
        {"runs": Accepts(changed="[] ['x']"), r"runs\.0": Accepts(changed="removed 'x'")},
    ),
    "plan.toml": TextFormat(SWEEP, sweep_file.read_sweep_file, SWEEP_FIELDS),
}
