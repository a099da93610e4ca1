import functools
import hashlib
import http.server
import json
import threading
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialog_envs.multiwoz.corpus import download, download_corpus, find_nearest_action, formats, read_corpus
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.schema import ACTION_NAMES, ACTIONS
from tests.support.multiwoz_corpus import CONVLAB, UNIFIED_TURNS, build_convlab_turn, build_unified_turn


@pytest.fixture
def read_json_corpus(tmp_path):
    def read_json_corpus(corpus, **options):
        (tmp_path / "corpus.json").write_text(json.dumps(corpus))
        return read_corpus(tmp_path / "corpus.json", **options)

    return read_json_corpus


def get_bit_column(steps, name):
    return steps["observations"][:, layout.NAMES.index(name)].tolist()


def test_observations_are_the_states_before_each_system_turn(read_json_corpus):
    steps = read_json_corpus(CONVLAB)
    assert [ACTION_NAMES[action] for action in steps["actions"]] == [
        "Booking-Request(Day,Stay)",
        "general-reqmore Booking-Book(Ref)",
        "Train-OfferBooked(Ref,Ticket)",
    ]
    assert steps["dones"].tolist() == [False, False, True]
    assert (
        get_bit_column(steps, "constraint.hotel.area.dontcare")
        == get_bit_column(steps, "constraint.hotel.pricerange.set")
        == [1, 1, 1]
    )
    assert get_bit_column(steps, "detail.hotel.stay") == [0, 1, 1]
    assert get_bit_column(steps, "booked.hotel.yes") == [0, 0, 1]
    assert (steps["next_observations"][:2] == steps["observations"][1:]).all()
    assert get_bit_column(read_json_corpus(CONVLAB, grounded=False), "booked.hotel.yes") == [0, 0, 0]


def test_both_formats_give_equal_arrays(read_json_corpus):
    np.testing.assert_equal(read_json_corpus([{"turns": UNIFIED_TURNS}]), read_json_corpus(CONVLAB))


def test_default_split_excludes_test_dialogs(read_json_corpus):
    corpus = [{"data_split": "test", "turns": UNIFIED_TURNS}, {"data_split": "train", "turns": UNIFIED_TURNS[:2]}]
    assert [len(read_json_corpus(corpus, split=split)["actions"]) for split in (None, "test")] == [1, 3]
    with pytest.raises(ValueError, match="its splits are"):
        read_json_corpus(corpus, split="val")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_archive_layouts_give_equal_arrays(read_json_corpus, tmp_path, encoding):
    text = json.dumps(CONVLAB, indent=1, ensure_ascii=False).replace("Hotel-Inform", "hotel-INFORM")
    content = text.replace("\n", "\r\n").encode(encoding)
    (tmp_path / "plain.JSON").write_bytes(content)
    with zipfile.ZipFile(tmp_path / "mac.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/data/._val.json", b"\0\5")
        archive.writestr("data/val.json", content)
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/ontology.json", "{}")
        archive.writestr("data/dialogues.json", content)
    for name in ("plain.JSON", "mac.ZIP", "data.zip"):
        np.testing.assert_equal(read_corpus(tmp_path / name), read_json_corpus(CONVLAB))


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ({"a": {"log": [{"text": "hi"}, build_convlab_turn({"general-bye": [["none", "none"]]})]}}, "no user acts"),
        ({"a": {"log": [build_convlab_turn({"general-bye": [["none", "none"]]}), {}]}}, "no system acts"),
        ({}, "no dialogs"),
        ([], "no dialogs"),
        ({"a": {"goal": {}}}, "entry a .* lacks 'log'"),
        ([{"turns": [build_unified_turn("wizard")]}], "wizard"),
        ([{"turns": [build_unified_turn("system", ("inform", "flights", "airline"))]}], "no act flights-inform"),
        (3, "not a MultiWOZ corpus"),
    ],
)
def test_invalid_corpus_raises(read_json_corpus, corpus, message):
    with pytest.raises(ValueError, match=message):
        read_json_corpus(corpus)


def test_truncated_and_oversized_files_raise(tmp_path, monkeypatch):
    json_path, zip_path = tmp_path / "a.json", tmp_path / "a.zip"
    json_path.write_text(json.dumps(CONVLAB) + " " * 10_000)
    with zipfile.ZipFile(zip_path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(json_path, "a.json")
    for path, message in ((json_path, "not valid JSON"), (zip_path, "truncated")):
        with monkeypatch.context() as patch, pytest.raises(ValueError, match="the limit is 5,000"):
            patch.setattr(formats, "MAX_BYTES", 5000)
            read_corpus(path)
        path.write_bytes(path.read_bytes()[:200])
        with pytest.raises(ValueError, match=message):
            read_corpus(path)


@given(st.integers(0, 299), st.randoms())
def test_each_action_is_its_own_nearest(action, rng):
    acts = [(act["domain"], act["intent"], slot) for act in ACTIONS[action] for slot in act["slots"]]
    rng.shuffle(acts)
    assert find_nearest_action(acts) == action


@pytest.mark.parametrize(
    ("acts", "expected"),
    [
        ("Hotel-NoOffer-Area Hotel-NoOffer-Stars", "Hotel-NoOffer"),
        ("Hotel-Select-Type Hotel-Select-Area", "Hotel-Select(Type)"),
        ("Train-Inform-Id Train-Inform-Leave Train-Inform-Day", "Train-Inform(Id,Leave)"),
        ("Hotel-Inform-Phone Hotel-Inform-Addr", "Hotel-Inform(Addr)"),
        ("Hotel-Recommend-Area", "Hotel-Recommend(Name)"),
        ("Booking-NoBook-Day", "Booking-NoBook"),
    ],
)
def test_turn_maps_to_nearest_action(acts, expected):
    assert ACTION_NAMES[find_nearest_action(act.split("-") for act in acts.split())] == expected


def test_real_corpus_files_give_one_step_per_annotated_system_turn(shared_data):
    path = shared_data / "multiwoz" / "val.json.zip"
    with zipfile.ZipFile(path) as archive:
        dialogs = json.loads(archive.read("val.json")).values()
    steps = read_corpus(path)
    assert len(steps["actions"]) == sum(bool(turn["dialog_act"]) for dialog in dialogs for turn in dialog["log"][1::2])
    assert steps["dones"].sum() == 999
    assert read_corpus(shared_data / "multiwoz" / "unified_sample.json")["dones"].sum() == 10
    for split, digest in download.SHA256.items():
        assert hashlib.sha256(path.with_name(f"{split}.json.zip").read_bytes()).hexdigest() == digest


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server for a directory that contains a fake val file."""
    directory = tmp_path / "served"
    directory.mkdir()
    (directory / "val.json.zip").write_bytes(b"dialogs")
    monkeypatch.setitem(download.SHA256, "val", hashlib.sha256(b"dialogs").hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("DIALOG_ENVS_CACHE", str(tmp_path / "cache"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield directory, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_download_is_cached_and_corrupt_copy_is_replaced(mirror, tmp_path):
    directory, url = mirror
    path = download_corpus("val", base_url=url)
    assert (path.parent, path.read_bytes()) == (tmp_path / "cache", b"dialogs")
    path.write_bytes(b"dia")
    assert download_corpus("val", base_url=url).read_bytes() == b"dialogs"
    (directory / "val.json.zip").unlink()
    assert download_corpus("val", base_url=url) == path


def test_failed_download_names_the_cause_and_leaves_no_file(mirror, tmp_path):
    directory, url = mirror
    with pytest.raises(OSError, match=r"Could not download.*404"):
        download_corpus("test", base_url=url)
    (directory / "val.json.zip").write_bytes(b"something else")
    with pytest.raises(ValueError, match="SHA256"):
        download_corpus("val", base_url=url)
    with pytest.raises(ValueError, match="split"):
        download_corpus("train", base_url=url)
    assert not list((tmp_path / "cache").iterdir())


def test_whitespace_is_normalized_and_unknown_slot_is_logged(read_json_corpus, caplog):
    def read_with_user_act(*act):
        return read_json_corpus([{"turns": [build_unified_turn("user", act), UNIFIED_TURNS[1]]}])[
            "observations"
        ].tolist()

    assert read_with_user_act(" Inform", "hotel ", "price\u00a0range", "cheap") == read_with_user_act(
        "inform", "hotel", "price", "cheap"
    )
    assert not caplog.text
    assert read_with_user_act("inform", "hotel", "prize", "cheap") != read_with_user_act(
        "inform", "hotel", "price", "cheap"
    )
    assert "1 user acts are not tracked" in caplog.text and "'prize'" in caplog.text
