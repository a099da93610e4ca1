"""Each reader, given a well-formed document in which one field is removed or replaced."""

import datetime
import json
import math

import gymnasium as gym
import numpy as np
import pytest

from dialog_common.tensor_files import serialize_tensors
from dialog_envs import ExportedPolicy
from tests.support.mutations import MUTATIONS, REJECTED, Accepts, check_mutations, read_content, read_or_reject
from tests.support.scene_fixtures import PARK
from tests.support.text_formats import MULTIWOZ_GOAL, MULTIWOZ_GOAL_FIELDS, REMOVABLE, TEXT_FORMATS, serialize_document

TOML_MUTATIONS = {name: value for name, value in MUTATIONS.items() if value is not None} | {
    "inf": math.inf, "date": datetime.date(2020, 1, 1), "NUL": "\0", "long": "x" * 300, "~x": "~x",
}  # fmt: skip


@pytest.mark.parametrize("file_name", TEXT_FORMATS)
def test_text_file_accepts_only_listed_mutations(file_name, tmp_path):
    document, read, fields = TEXT_FORMATS[file_name]
    is_toml = file_name.endswith(".toml")

    def read_document(document):
        return read_content(read, tmp_path / file_name, serialize_document(file_name, document))

    check_mutations(document, read_document, fields, TOML_MUTATIONS if is_toml else MUTATIONS, mutates_root=not is_toml)


DESIGNWORLD_GOAL = {
    "values": {"red couch": 3, "red lamp": 4, "green couch": 5, "green lamp": 6},
    "preferences": [
        [{"trigger": "red couch", "type": "lamp", "wanted": False, "penalty": 2}],
        [{"trigger": "green lamp", "type": "couch", "wanted": False, "penalty": 7}],
    ],
}
DESIGNWORLD_FIELDS = {
    r"goal(\.preferences\.\d\.0)?": REMOVABLE,
    r"goal\.preferences\.\d": Accepts(changed="[]"),
    r".*\.wanted": Accepts(changed="true"),
}
GUESSWHAT_FIELDS = {
    r"target|answerer|scene\.objects\.\d": REMOVABLE,  # The env draws a missing target or answerer.
    r".*\.bbox\.[01]": Accepts(changed="-1 0.5"),  # A box is clipped to the image.
    r".*\.bbox\.[23]": Accepts(changed="1e30 0.5"),
}
MULTIWOZ_CASE = {}, {"goal": MULTIWOZ_GOAL}, {"goal": REMOVABLE} | MULTIWOZ_GOAL_FIELDS
RESET_CASES = {  # env options, reset options, accepted mutations
    "MultiWOZ-v0": MULTIWOZ_CASE,
    "MultiWOZConvLab-v0": MULTIWOZ_CASE,
    "DesignWorld-v0": (
        {"colours": 2, "types": 2, "plan_size": 2, "preferences": 1},
        {"goal": DESIGNWORLD_GOAL},
        DESIGNWORLD_FIELDS,
    ),
    "GuessWhatNonCoop-v0": ({"p_nc": 1}, {"scene": PARK, "target": 1, "answerer": "cooperative"}, GUESSWHAT_FIELDS),
}


@pytest.mark.parametrize("env_id", RESET_CASES)
def test_reset_options_accept_only_listed_mutations(env_id):
    env_options, reset_options, fields = RESET_CASES[env_id]
    env = gym.make(env_id, **env_options)

    def run_first_step(options):
        env.reset(seed=0, options=options)
        env.step(0)
        return env.goal(), env.heading(), env.transcript()

    check_mutations(reset_options, lambda options: read_or_reject(run_first_step, options), fields, mutates_root=False)


POLICY_HEADER = {
    "format": 2, "activations": ["ReLU", "Identity"], "masks": False, "env_id": "MultiWOZ-v0",
    "env_options": {"patience": 3},
}  # fmt: skip
POLICY_SHAPES = {"0.w": (3, 4), "0.b": 4, "1.w": (4, 2), "1.b": 2, "mean": 3, "deviation": 3, "limit": 3}
POLICY_ARRAYS = {name: np.ones(shape, np.float32) for name, shape in POLICY_SHAPES.items()}


def read_policy(directory, header, arrays):
    """The file has a valid checksum, as that of another writer would."""

    def read(path):
        policy = ExportedPolicy.load(path)
        return repr(vars(policy)), policy.predict(np.ones(3))[0].tolist()

    content = serialize_tensors(arrays, {"dialog_envs.policy": json.dumps(header)})
    return read_content(read, directory / "policy.safetensors", content)


def test_exported_policy_header_accepts_only_listed_mutations(tmp_path):
    fields = {
        "masks": Accepts(changed="true"),
        "env_id": Accepts(changed="'x'"),  # The env need not be installed.
        "env_options": Accepts(changed="removed null {} {x:1}"),
        r"env_options\.patience": Accepts(changed=" ".join(MUTATIONS)),  # The env validates its options.
    }
    check_mutations(POLICY_HEADER, lambda header: read_policy(tmp_path, header, POLICY_ARRAYS), fields)


@pytest.mark.parametrize("name", POLICY_ARRAYS)
def test_exported_policy_rejects_missing_or_invalid_array(name, tmp_path):
    array, other_arrays = POLICY_ARRAYS[name], {key: each for key, each in POLICY_ARRAYS.items() if key != name}
    invalid_arrays = [array[1:], array[..., None], array * np.nan, array.astype(bool)]
    if name in ("deviation", "limit"):
        invalid_arrays += [array * 0, -array]
    assert read_policy(tmp_path, POLICY_HEADER, POLICY_ARRAYS) is not REJECTED
    assert read_policy(tmp_path, POLICY_HEADER, other_arrays) is REJECTED
    for invalid_array in invalid_arrays:
        assert read_policy(tmp_path, POLICY_HEADER, other_arrays | {name: invalid_array}) is REJECTED, invalid_array
