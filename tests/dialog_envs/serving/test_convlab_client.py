"""The standalone client, against real and faulty server processes."""

import ast
import copy
import gc
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dialog_envs.serving import convlab_client, protocol
from dialog_envs.serving.convlab_client import ServedPolicy, ServerError

CLIENT_PATH = Path(convlab_client.__file__)
EXAMPLE_PATH = Path(__file__).parents[3] / "examples" / "convlab" / "evaluate_policy.py"
CONVLAB2_STATE = {
    "user_action": [["Inform", "Restaurant", "Food", "thai"], ["Request", "Restaurant", "Phone", "?"]],
    "belief_state": {"restaurant": {"book": {"booked": []}, "semi": {"food": "thai"}}},
}
CONVLAB3_STATE = {
    "user_action": [["inform", "restaurant", "food", "thai"], ["request", "restaurant", "phone", ""]],
    "belief_state": {"restaurant": {"food": "thai", "book day": ""}},
}
HANDSHAKE_SOURCE = """input(); print('{"ok": true, "protocol": 1}', flush=True)"""


@pytest.fixture(scope="module")
def shared_client(launcher_command):
    with ServedPolicy("diagnostic", launcher_command) as client:
        yield client


@pytest.fixture
def client(shared_client):
    shared_client.init_session()
    return shared_client


@pytest.fixture
def processes(monkeypatch):
    """The subprocesses that the test has started."""
    started = []

    class RecordingPopen(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", RecordingPopen)
    return started


def start_mock_server(*statements, **options):
    source = "\n".join(["import sys, time", *statements])
    return ServedPolicy("expert", [sys.executable, "-c", source], **options)


def get_turn_count(client):
    return int(client.predict(CONVLAB2_STATE)[0][1])


@pytest.mark.parametrize(
    ("path", "expected"), [(CLIENT_PATH, set()), (EXAMPLE_PATH, {"numpy", "convlab_client"})], ids=["client", "example"]
)
def test_file_has_python_38_syntax_and_only_expected_imports(path, expected):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 8))))
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {"." * node.level + (node.module or "") for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names == expected


def test_client_and_server_have_equal_protocol_versions():
    assert convlab_client.PROTOCOL_VERSION == protocol.PROTOCOL_VERSION


def test_served_expert_answers_convlab2_request(launcher_command):
    with ServedPolicy("expert", launcher_command, env="MultiWOZ-v0") as client:
        assert ["Inform", "Restaurant", "Phone", "01223323178"] in client.predict(CONVLAB2_STATE)


@pytest.mark.parametrize(("state", "expected"), [(CONVLAB2_STATE, "convlab2"), (CONVLAB3_STATE, "convlab3")])
def test_belief_state_selects_act_format(client, state, expected):
    diagnostics, *user_acts = client.predict(state)
    assert (diagnostics[0], user_acts) == (expected, state["user_action"])


def test_explicit_act_format_allows_acts_without_state(launcher_command):
    with ServedPolicy("diagnostic", launcher_command, act_format="convlab3") as client:
        assert client.predict([("bye", "general", "", "")])[0][0] == "convlab3"


def test_init_session_starts_new_dialog_and_ignores_keywords(client):
    assert [get_turn_count(client), get_turn_count(client)] == [1, 2]
    client.init_session(goal={})
    client.init_session()
    assert get_turn_count(client) == 1


@pytest.mark.parametrize(
    ("state", "message"),
    [([], "act_format is required"), ({}, "user_action"), ({"user_action": "thai food"}, "requires an NLU")],
)
def test_invalid_state_is_rejected(client, state, message):
    with pytest.raises(ValueError, match=message):
        client.predict(state)


@pytest.mark.parametrize("options", [{"act_format": "convlab4"}, {"timeout": 0}, {"timeout": float("inf")}])
def test_invalid_option_is_rejected(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        ServedPolicy("expert", **options)


@pytest.mark.parametrize(
    ("acts", "code"), [([["Inform"]], "invalid_acts"), ([["", "", "", "x" * 200_000]], "line_too_long")]
)
def test_rejected_request_raises_and_preserves_dialog(client, acts, code):
    assert get_turn_count(client) == 1
    with pytest.raises(ServerError, match=code) as raised:
        client.predict(acts)
    assert raised.value.code == code
    assert get_turn_count(client) == 2


def test_missing_command_raises_server_error(tmp_path):
    with pytest.raises(ServerError, match=r"Cannot run command .*missing.* Set command"):
        ServedPolicy("expert", tmp_path / "missing")


def test_startup_failure_reports_standard_error(launcher_command):
    with pytest.raises(ServerError, match=r"(?s)exited with status 1.*'DesignWorld-v0' has no dialog manager"):
        ServedPolicy("expert", launcher_command, env="DesignWorld-v0")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("""print('{"ok": true, "protocol": 2}', flush=True)""", "uses protocol 2, but this client uses 1"),
        ("print('Welcome', flush=True)", "Welcome.* is not a reply"),
        ("print('[]', flush=True)", "is not a reply"),
    ],
)
def test_invalid_handshake_raises_and_stops_server(processes, statement, message):
    with pytest.raises(ServerError, match=message):
        start_mock_server(statement, "sys.stdin.read()")
    assert processes[0].returncode is not None


def test_timeout_raises_and_kills_server(processes):
    with pytest.raises(ServerError, match=r"timeout=0\.1 s"):
        start_mock_server("time.sleep(60)", timeout=0.1)
    assert processes[0].returncode == -signal.SIGKILL


@pytest.mark.parametrize("has_exited", [False, True])
def test_server_exit_raises_with_status_and_standard_error(processes, has_exited):
    client = start_mock_server(HANDSHAKE_SOURCE, "" if has_exited else "input()", "sys.exit('out of memory')")
    if has_exited:
        processes[0].wait()
    with pytest.raises(ServerError, match=r"exited with status 1\.\nout of memory"):
        client.predict(CONVLAB2_STATE)
    with pytest.raises(ServerError, match="is stopped"):
        client.predict(CONVLAB2_STATE)


def test_close_stops_server_and_is_idempotent(processes):
    with start_mock_server(HANDSHAKE_SOURCE, "sys.stdin.read()") as client:
        assert processes[0].poll() is None
    assert processes[0].returncode == 0
    client.close()


def test_close_kills_server_that_ignores_end_of_input(processes, monkeypatch):
    monkeypatch.setattr(convlab_client, "_EXIT_TIMEOUT_SECONDS", 0.1)
    start_mock_server(HANDSHAKE_SOURCE, "time.sleep(60)").close()
    assert processes[0].returncode == -signal.SIGKILL


def test_garbage_collection_stops_server(processes):
    start_mock_server(HANDSHAKE_SOURCE, "sys.stdin.read()")
    gc.collect()
    assert processes[0].returncode == 0


@pytest.mark.parametrize("copy_client", [copy.deepcopy, lambda client: pickle.loads(pickle.dumps(client))])
def test_copy_uses_own_server_and_requires_init_session(client, copy_client):
    assert get_turn_count(client) == 1
    with copy_client(client) as copied:
        with pytest.raises(ServerError, match="unknown_dialog"):
            get_turn_count(copied)
        copied.init_session()
        assert get_turn_count(copied) == 1
    assert get_turn_count(client) == 2


def test_standalone_client_works_after_fork_and_stops_servers_at_exit(launcher_command, tmp_path):
    (tmp_path / "convlab_client.py").write_bytes(CLIENT_PATH.read_bytes())
    (tmp_path / "main.py").write_text(f"""
import os, sys
from convlab_client import ServedPolicy
client = ServedPolicy("diagnostic", {launcher_command}, act_format="convlab2")
client.predict([])
if os.fork():
    os.wait()
else:
    client.init_session()
print(*client.predict([])[0][1:3])
""")
    output = subprocess.check_output([sys.executable, "-S", "main.py"], cwd=tmp_path, text=True, timeout=120)
    child_turn_count, child_server_pid, parent_turn_count, parent_server_pid = map(int, output.split())
    assert (child_turn_count, parent_turn_count) == (1, 2)
    assert child_server_pid != parent_server_pid
    for pid in (child_server_pid, parent_server_pid):
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
