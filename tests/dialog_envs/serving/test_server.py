"""The protocol, its limits, and the behaviour of a server process."""

import io
import json
import re
import subprocess
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialog_envs
from dialog_envs.multiwoz import DialogManager
from dialog_envs.serving import get_manager_factory, serve_policy
from dialog_envs.serving.protocol import ErrorCode
from tests.support.sizes import JIT

MANUAL_PATH = Path(__file__).parents[3] / "docs" / "serving.md"
THAI_FOOD = ["Inform", "Restaurant", "Food", "thai"]
INFO = {"op": "info"}


class CountingManager:
    """Replies with its turn count. The intents `invalid`, `crash` and `unserializable` select a failure."""

    def __init__(self, policy, **options):
        if options not in ({}, {"act_format": "convlab2"}, {"act_format": "convlab3"}):
            raise ValueError(f"Unknown options {options}.")
        self.options, self.turn_count = options, 0

    def predict(self, acts):
        match acts:
            case [["invalid", *_]]:
                raise ValueError("Unknown intent 'invalid'.")
            case [["crash", *_]]:
                raise ConnectionError("The booking system is offline.")
            case [["unserializable", *_]]:
                return [[object()]]
        self.turn_count += 1
        print("output of print")
        return [[str(self.turn_count), self.options.get("act_format", "default"), "", ""]]


def make_start(dialog_id="a", **fields):
    return {"op": "start", "dialog": dialog_id, **fields}


def make_turn(dialog_id="a", acts=(THAI_FOOD,)):
    return {"op": "turn", "dialog": dialog_id, "acts": acts}


def make_end(dialog_id="a"):
    return {"op": "end", "dialog": dialog_id}


def encode_requests(requests):
    return b"".join(
        (request if isinstance(request, bytes) else json.dumps(request).encode()) + b"\n" for request in requests
    )


def run_server(requests, policy=None, manager_factory=CountingManager, **limits):
    input_stream = requests if isinstance(requests, io.IOBase) else io.BytesIO(encode_requests(requests))
    output_stream = io.BytesIO()
    serve_policy(policy, input_stream, output_stream, manager_factory=manager_factory, **limits)
    return [json.loads(line) for line in output_stream.getvalue().splitlines()]


def get_errors(replies):
    return [reply.get("error") for reply in replies]


def record_user_turns(env_id, seed):
    env, expert = gym.make(env_id).unwrapped, dialog_envs.expert(env_id)
    observation, terminated = env.reset(seed=seed)[0], False
    while not terminated:
        observation, _, terminated, _, _ = env.step(expert.predict(observation)[0])
    return [turn.acts for turn in env.transcript() if turn.speaker == "user"]


def test_each_op_returns_its_documented_reply():
    assert run_server([make_start(), INFO, make_turn(), make_end(), make_turn()]) == [
        {"ok": True, "dialog": "a"},
        {"ok": True, "protocol": 1, "max_line_bytes": 65_536, "max_dialogs": 10_000, "open_dialogs": 1},
        {"ok": True, "dialog": "a", "acts": [["1", "default", "", ""]]},
        {"ok": True, "dialog": "a"},
        {"ok": False, "error": "unknown_dialog", "message": "Dialog 'a' is not open. Start it first."},
    ]


def test_manual_lists_every_error_code():
    error_section = MANUAL_PATH.read_text(encoding="utf-8").split("### Errors")[1].split("\n#")[0]
    assert re.findall(r"^\| `(\w+)` \|", error_section, re.M) == list(ErrorCode)


def test_manual_exchange_matches_server():
    manual = MANUAL_PATH.read_text(encoding="utf-8")
    requests, expected = ([*map(json.loads, re.findall(rf"^{mark} (.*)", manual, re.M))] for mark in "><")
    assert requests
    assert run_server(requests, dialog_envs.expert("MultiWOZ-v0"), None) == expected


def test_ended_dialog_id_restarts_with_new_state():
    replies = run_server([make_start(), make_turn(), make_turn(), make_end(), make_start(), make_turn()])
    assert [reply["acts"][0][0] for reply in replies if "acts" in reply] == ["1", "2", "1"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, "default"), ({"act_format": "convlab2"}, "convlab2"), ({"act_format": "convlab3"}, "convlab3")],
)
def test_factory_receives_act_format_only_if_request_has_one(fields, expected):
    assert run_server([make_start(**fields), make_turn()])[1]["acts"][0][1] == expected


@pytest.mark.parametrize(
    ("line", "error", "cause"),
    [
        (b"\xff\xfe{}", "invalid_utf8", "byte 0xff"),
        (b"", "invalid_json", "EOF"),
        (b"hello", "invalid_json", "column 1"),
        (b'{"op": "info"} {"op": "info"}', "invalid_json", "trailing characters"),
        (b'{"op": "turn", "dialog": "a", "acts": [["", "", "", NaN]]}', "invalid_json", "column 53"),
        (b'{"op": "start", "dialog": "\\ud800"}', "invalid_json", "escape"),
        pytest.param(b"[" * 30_000 + b"]" * 30_000, "invalid_json", "recursion limit", id="deep nesting"),
        pytest.param(b"9" * 60_000, "invalid_json", "out of range", id="huge integer"),
        pytest.param(b" " * 65_537, "line_too_long", "max_line_bytes=65536", id="oversized line"),
        ([], "invalid_request", "must be an object"),
        ({"dialog": "a"}, "invalid_request", "whose op is"),
        ({"op": "stop"}, "invalid_request", "'stop'"),
        ({"op": ["turn"]}, "invalid_request", "['turn']"),
        ({"op": "turn", "dialog": "a"}, "invalid_request", "Missing field 'acts'"),
        ({**make_turn(), "text": "hi"}, "invalid_request", "Unknown field 'text'"),
        ({**make_end(), "acts": []}, "invalid_request", "Unknown field 'acts'"),
        ({**make_end(), "x" * 5000: 1}, "invalid_request", "Unknown field 'xxx"),
        (make_start("b", grounded=False), "invalid_request", "Unknown field 'grounded'"),
        (make_start("b", act_format="convlab4"), "invalid_request", "convlab4"),
        (make_start(7), "invalid_request", "dialog 7"),
        (make_start(""), "invalid_request", "at least 1"),
        (make_start("x" * 257), "invalid_request", "at most 256"),
        (make_turn(acts="thai food"), "invalid_acts", "acts 'thai food'"),
        (make_turn(acts=THAI_FOOD), "invalid_acts", "acts[0] 'Inform'"),
        (make_turn(acts=[THAI_FOOD, THAI_FOOD[:3]]), "invalid_acts", "acts[1]"),
        (make_turn(acts=[[*THAI_FOOD[:3], None]]), "invalid_acts", "acts[0][3] None"),
        (make_turn(acts=[["invalid", "", "", ""]]), "invalid_acts", "Unknown intent 'invalid'"),
        (make_turn(acts=[["crash", "", "", ""]]), "internal_error", "ConnectionError: The booking system"),
        (make_turn(acts=[["unserializable", "", "", ""]]), "internal_error", "not JSON serializable"),
        (make_turn("b"), "unknown_dialog", "'b'"),
        (make_end("b"), "unknown_dialog", "'b'"),
        (make_start(), "dialog_exists", "'a'"),
    ],
)
def test_invalid_line_gets_error_reply_and_preserves_dialogs(line, error, cause):
    _, _, error_reply, turn_reply, info_reply = run_server([make_start(), make_turn(), line, make_turn(), INFO])
    assert (error_reply["ok"], error_reply["error"]) == (False, error)
    assert cause in error_reply["message"]
    assert len(error_reply["message"]) < 300
    assert turn_reply["acts"][0][0] == "2"
    assert info_reply["open_dialogs"] == 1


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["start", "turn", "end", "info"]),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(st.sampled_from(["op", "dialog", "acts"]), values),
)
ARBITRARY_REQUESTS = st.fixed_dictionaries(
    {"op": st.sampled_from(["start", "turn", "end"]), "dialog": st.just("b") | JSON_VALUES},
    optional={"acts": JSON_VALUES, "act_format": JSON_VALUES},
)


@given(st.lists(st.binary().map(lambda line: line.replace(b"\n", b"")) | JSON_VALUES | ARBITRARY_REQUESTS))
def test_arbitrary_lines_get_one_reply_each(lines):
    replies = run_server([make_start("preserved"), *lines, make_turn("preserved")])
    assert len(replies) == len(lines) + 2
    assert "internal_error" not in get_errors(replies)
    assert replies[-1]["acts"][0][0] == "1"


@pytest.mark.parametrize("terminator", [b"\n", b""])
@pytest.mark.parametrize(
    ("size", "expected"), [(20, None), *((size, "line_too_long") for size in (21, 22, 41, 42, 43))]
)
def test_line_limit_excludes_line_feed(size, expected, terminator):
    line = b'{"op": "info"}'.ljust(size)
    assert get_errors(run_server(io.BytesIO(line + b"\n" + line + terminator), max_line_bytes=20)) == [expected] * 2


def test_crlf_and_non_ascii_dialog_id_are_accepted():
    line = '{"op": "start", "dialog": "é\u2028"}\r'.encode()
    assert run_server([line]) == [{"ok": True, "dialog": "é\u2028"}]


def test_oversized_line_is_not_held_in_memory():
    input_stream = io.BytesIO(encode_requests([b"x" * 20_000_000, INFO]))
    tracemalloc.start()
    try:
        replies = run_server(input_stream)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert get_errors(replies) == ["line_too_long", None]
    assert peak_bytes < 1_000_000


def test_dialog_limit_rejects_start_until_a_dialog_ends():
    requests = [*map(make_start, "abc"), make_turn("a"), make_end("b"), make_start("c")]
    assert get_errors(run_server(requests, max_dialogs=2)) == [None, None, "too_many_dialogs", None, None, None]


def test_print_in_manager_goes_to_standard_error(capsys):
    run_server([make_start(), make_turn()])
    assert capsys.readouterr() == ("", "output of print\n" * 2)


@pytest.mark.parametrize("name", ["max_line_bytes", "max_dialogs"])
def test_non_positive_limit_is_rejected(name):
    with pytest.raises(ValueError, match=f"{name} must be at least 1, not 0"):
        run_server([], **{name: 0})


def test_text_stream_is_rejected():
    with pytest.raises(TypeError, match="input_stream must be a binary stream"):
        run_server(io.StringIO())


def test_env_without_manager_is_rejected():
    with pytest.raises(ValueError, match="'DesignWorld-v0' has no dialog manager"):
        get_manager_factory("DesignWorld-v0")


def test_incompatible_policy_is_rejected_before_first_request():
    policy = dialog_envs.ExportedPolicy([(np.zeros((3, 2), np.float32), np.zeros(2, np.float32), "Identity")])
    input_stream = io.BytesIO(encode_requests([INFO]))
    with pytest.raises(ValueError, match="observation"):
        run_server(input_stream, policy, None)
    assert input_stream.tell() == 0


@pytest.mark.parametrize(("env_id", "grounded"), [("MultiWOZ-v0", True), ("dialog_envs:MultiWOZConvLab-v0", False)])
def test_interleaved_dialogs_match_separate_managers(env_id, grounded):
    def mask_generated_values(acts):
        return [list(act[:3] if act[2] == "Ref" or act[1] == "Taxi" else act) for act in acts]

    expert = dialog_envs.expert(env_id)
    requests, expected = [], {}
    for seed in range(20):
        manager = DialogManager(expert, grounded=grounded)
        user_turns = record_user_turns(env_id, seed)
        expected[str(seed)] = [mask_generated_values(manager.predict(acts)) for acts in user_turns]
        requests += enumerate([make_start(str(seed)), *(make_turn(str(seed), acts) for acts in user_turns)])
    interleaved = [request for _, request in sorted(requests, key=lambda indexed: indexed[0])]
    actual = {dialog_id: [] for dialog_id in expected}
    for reply in run_server(interleaved, expert, get_manager_factory(env_id))[len(expected) :]:
        actual[reply["dialog"]].append(mask_generated_values(reply["acts"]))
    assert actual == expected


def test_process_writes_only_replies_to_standard_output(launcher_command):
    requests = encode_requests([make_start(), make_turn()])
    result = subprocess.run([*launcher_command, "serve", "diagnostic"], input=requests, capture_output=True, check=True)
    assert [json.loads(line)["ok"] for line in result.stdout.splitlines()] == [True, True]
    assert result.stderr.count(b"output of print") == result.stderr.count(b"output of a C library") == 2


def test_process_exits_cleanly_when_reader_closes_pipe(launcher_command):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*launcher_command, "serve", "diagnostic"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(encode_requests([INFO]))
        process.stdin.flush()
        assert process.wait(timeout=60) == 0
        assert b"BrokenPipeError" not in process.stderr.read()


@pytest.mark.parametrize("policy", ["expert", "policy.safetensors"])
def test_process_compiles_before_first_read_and_loads_no_torch(launcher_command, tmp_path, policy):
    env = gym.make("MultiWOZ-v0")
    weights = np.random.default_rng(0).normal(size=(env.observation_space.n, env.action_space.n)).astype(np.float32)
    dialog_envs.ExportedPolicy([(weights, weights[0], "Identity")], True).save(tmp_path / "policy.safetensors")
    requests = []
    for seed in range(20 if JIT else 2):
        user_turns = record_user_turns("MultiWOZ-v0", seed)
        requests += [make_start(str(seed)), *(make_turn(str(seed), acts) for acts in user_turns)]
    command = [*launcher_command, "serve", policy, "--log-events"]
    result = subprocess.run(command, input=encode_requests(requests), capture_output=True, check=True, cwd=tmp_path)
    assert [json.loads(line)["ok"] for line in result.stdout.splitlines()] == [True] * len(requests)
    assert result.stderr.rindex(b"event: compile") < result.stderr.index(b"event: read")
    assert b"torch loaded: False" in result.stderr
