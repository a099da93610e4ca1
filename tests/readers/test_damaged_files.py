"""Each reader, given a file that is truncated, corrupted or too large."""

import gzip
import json
import random
import shutil
import tomllib
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

from dialog_bench import policy_loading, runs
from dialog_envs import ExportedPolicy
from dialog_envs.exported_policy import Normalization
from dialog_envs.guesswhat import LearnedDeceiver
from dialog_envs.multiwoz.corpus import read_corpus, read_goals
from reward_wrappers import AIRL, Demonstrations, OffGAN
from tests.support.multiwoz_corpus import CONVLAB
from tests.support.mutations import REJECTED, read_content
from tests.support.scene_fixtures import make_game
from tests.support.text_formats import (
    MULTIWOZ_GOAL,
    RELEASED,
    RUN_DIRECTORY,
    TEXT_FORMATS,
    convert_to_lists,
    read_corpus_lists,
    read_encoded_goals,
    read_game_lists,
    serialize_document,
)

HEADER_BYTES = 600


def generate_damage(content, count=50):
    """Yield `(kind, offset, damaged content)` for each kind at `count` offsets, of which half are in the header."""
    generator = random.Random(0)
    for index in range(count):
        offset = generator.randrange(min(len(content), HEADER_BYTES) if index % 2 else len(content))
        prefix, flipped_byte = content[:offset], bytes([content[offset] ^ 1 << generator.randrange(8)])
        yield "truncation", offset, prefix
        yield "bit flip", offset, prefix + flipped_byte + content[offset + 1 :]
        yield "insertion", offset, prefix + flipped_byte + content[offset:]


def read_exported_policy(path):
    policy = policy_loading.load_policy(path).policy
    arrays = [array.tolist() for layer in policy.layers for array in (*layer[:2], *policy.normalization)]
    return arrays, [layer[2] for layer in policy.layers], policy.uses_masks, policy.env_id, policy.env_options


ENV_ID = "DesignWorld-v0"
BINARY_READERS = {
    "demonstrations.safetensors": lambda path: convert_to_lists(Demonstrations.load(path).get_arrays()),
    "airl.safetensors": lambda path: convert_to_lists(AIRL(gym.make(ENV_ID), model=path).model.get_network_arrays()),
    "offgan.safetensors": lambda path: OffGAN(gym.make(ENV_ID), model=path).model.discriminator.tolist(),
    "exported.safetensors": read_exported_policy,
    "deceiver.safetensors": lambda path: convert_to_lists(LearnedDeceiver.load(path).weights),
    "policy.safetensors": lambda path: convert_to_lists(runs.load_model(path.parent).policy.state_dict()),
    "model.zip": lambda path: convert_to_lists(policy_loading.load_policy(path).policy.policy.state_dict()),
    "corpus.zip": read_corpus_lists,
    "goals.zip": read_encoded_goals,
    "games.jsonl.gz": read_game_lists,
}
READERS = BINARY_READERS | {file_name: text_format.read for file_name, text_format in TEXT_FORMATS.items()}


@pytest.fixture(scope="module")
def valid_directory(tmp_path_factory):
    """A directory with a valid file for each of `BINARY_READERS`."""
    directory = tmp_path_factory.mktemp("valid")
    for name in ("demonstrations", "airl", "offgan"):
        shutil.copy(RELEASED / f"{name}.safetensors", directory)
    layers = ExportedPolicy.load(RELEASED / "policy.safetensors").layers
    normalization = Normalization(*np.full((3, len(layers[0][0])), 0.5))
    ExportedPolicy(layers, True, normalization, ENV_ID, {"w2": 0.5}).save(directory / "exported.safetensors")
    LearnedDeceiver.load(RELEASED / "deceiver.safetensors").save(directory / "deceiver.safetensors")
    runs.write_run(directory, runs.read_run(RUN_DIRECTORY), runs.load_model(RUN_DIRECTORY))
    PPO("MlpPolicy", gym.make(ENV_ID), seed=0, policy_kwargs={"net_arch": [2]}).save(directory / "model.zip")
    for file_name, document in (("corpus.zip", CONVLAB), ("goals.zip", [MULTIWOZ_GOAL])):
        with zipfile.ZipFile(directory / file_name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("dialogs.json", json.dumps(document))
    (directory / "games.jsonl.gz").write_bytes(gzip.compress(json.dumps(make_game()).encode(), mtime=0))
    return directory


@pytest.fixture
def directory(valid_directory, tmp_path):
    return shutil.copytree(valid_directory, tmp_path / "copy")


@pytest.mark.parametrize("file_name", BINARY_READERS)
def test_damaged_binary_file_is_rejected_unless_only_unused_bytes_changed(file_name, directory):
    read, path = BINARY_READERS[file_name], directory / file_name
    valid_result = read(path)
    for kind, offset, content in generate_damage(path.read_bytes()):
        result = read_content(read, path, content)
        # Unused bytes are time stamps, padding, and the archive members that the reader does not open.
        assert result is REJECTED or (kind != "truncation" and result == valid_result), f"{kind} at {offset}"


@pytest.mark.parametrize("file_name", ["corpus.zip", "goals.zip", "games.jsonl.gz", "demonstrations.safetensors"])
def test_reader_expands_home_directory(file_name, valid_directory, monkeypatch):
    monkeypatch.setenv("HOME", str(valid_directory))
    assert READERS[file_name](f"~/{file_name}") == READERS[file_name](valid_directory / file_name)


@pytest.mark.parametrize("file_name", TEXT_FORMATS)
def test_damaged_text_file_is_rejected_if_its_syntax_is_invalid(file_name, tmp_path):
    (document, read, _), path = TEXT_FORMATS[file_name], tmp_path / file_name
    parse = tomllib.loads if path.suffix == ".toml" else json.loads
    valid_content = serialize_document(file_name, document)
    valid_result = read_content(read, path, valid_content)
    assert valid_result is not REJECTED
    assert read_content(read, path, b"\xef\xbb\xbf " + valid_content + b"\r\n") == valid_result
    assert read_content(read, path, b"a = " * (path.suffix == ".toml") + b"[" * 100_000) is REJECTED
    for kind, offset, content in generate_damage(valid_content):
        result = read_content(read, path, content)  # Raises unless an error is this project's and names the file.
        try:
            parsed = parse(content.decode())
        except ValueError:
            assert result is REJECTED, f"{kind} at {offset}"
        else:  # The damage produced another well-formed document, so the reader must treat it as that document.
            assert result == read_content(read, path, serialize_document(file_name, parsed)), f"{kind} at {offset}"


@pytest.mark.parametrize("file_name", [name for name in READERS if not name.endswith(".zip")])
def test_file_larger_than_memory_is_rejected_before_reading(file_name, directory):
    with (directory / file_name).open("ab") as file:
        file.truncate(2**40)  # sparse
    with pytest.raises(ValueError, match=f"{file_name}.*limit"):
        READERS[file_name](directory / file_name)


@pytest.mark.parametrize(
    ("member_name", "read"),
    [("dialogs.json", read_corpus), ("goals.json", read_goals), ("data", policy_loading.load_policy)],
)
def test_zip_archive_is_rejected_by_its_uncompressed_size(member_name, read, tmp_path):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.writestr(member_name, "{}")
        archive.getinfo(member_name).file_size = 2**30 + 1
    with pytest.raises(ValueError, match=r"large\.zip.*limit"):
        read(tmp_path / "large.zip")
