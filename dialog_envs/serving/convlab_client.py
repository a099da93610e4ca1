"""A ConvLab-2 and ConvLab-3 system policy that runs `dialog-bench serve` in a subprocess.

Copy this file into the ConvLab environment. It requires Python 3.8 or later and only the standard library.

    policy = ServedPolicy("policy.safetensors", command="/path/to/venv/bin/dialog-bench")
    system_agent = PipelineAgent(None, RuleDST(), policy, None, "sys")
"""

from __future__ import annotations

import collections
import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, Any

PROTOCOL_VERSION = 1
_DIALOG_ID = "convlab"
_EXIT_TIMEOUT_SECONDS = 5
_STDERR_TAIL_LINES = 20


class ServerError(RuntimeError):
    """The server failed to start, exited, timed out or rejected a request.

    :param message: the description of the failure.
    :param code: the protocol's error code if the server rejected a request and is still usable, otherwise None.
    """

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class ServedPolicy:
    """A ConvLab system policy. The server stops on `close`, on garbage collection and at interpreter exit.

    A forked, pickled or copied instance starts its own server, and requires `init_session` if a dialog was open.

    :param policy: a run directory, a model file, an exported policy, "expert" or "random".
    :param command: the `dialog-bench` executable, or a list of arguments that runs it.
    :param env: the ID of the env that the policy was trained on. None selects the server's default.
    :param act_format: "convlab2" or "convlab3". None selects it from the belief state of each dialog's first turn.
    :param timeout: the maximum number of seconds to wait for a reply. The first reply includes compilation.
    """

    def __init__(
        self,
        policy: str | os.PathLike[str],
        command: str | os.PathLike[str] | Sequence[str] = "dialog-bench",
        env: str | None = None,
        act_format: str | None = None,
        timeout: float = 300.0,
    ) -> None:
        if act_format not in (None, "convlab2", "convlab3"):
            raise ValueError(f"act_format must be 'convlab2', 'convlab3' or None, not {act_format!r}.")
        if not 0 < timeout <= threading.TIMEOUT_MAX:
            raise ValueError(f"timeout must be a finite number of seconds above 0, not {timeout!r}.")
        prefix = [os.fspath(command)] if isinstance(command, (str, os.PathLike)) else command
        self._arguments = [*prefix, "serve", os.fspath(policy), *(["--env", env] if env else [])]
        self._act_format = act_format
        self._timeout = timeout
        self._is_dialog_open = False
        self._server: _ServerProcess | None = _ServerProcess(self._arguments, timeout)
        self.info_dict: dict[str, Any] = {}  # ConvLab-3's PipelineAgent logs this attribute on each turn

    def init_session(self, **kwargs: Any) -> None:
        """End the current dialog. The next `predict` starts a new one.

        :param kwargs: ignored. `PipelineAgent` forwards its own keyword arguments.
        """
        if self._is_dialog_open:
            self._is_dialog_open = False
            try:
                self._send_request(op="end", dialog=_DIALOG_ID)
            except ServerError as error:
                if error.code != "unknown_dialog":  # a copy's server does not have the original's dialog
                    raise

    def predict(self, state: Mapping[str, Any] | Sequence[Sequence[Any]]) -> list[list[str]]:
        """Return the system acts for one user turn.

        :param state: a ConvLab state, whose `user_action` is sent, or a list of `[intent, domain, slot, value]`.
        """
        acts = state.get("user_action") if isinstance(state, Mapping) else state
        if not isinstance(acts, (list, tuple)):
            raise ValueError(
                f"state must be a list of dialog acts, or have one as its 'user_action', not {acts!r:.200}. "
                "A pipeline with text input requires an NLU."
            )
        if not self._is_dialog_open:
            self._send_request(op="start", dialog=_DIALOG_ID, act_format=self._act_format or _detect_act_format(state))
            self._is_dialog_open = True
        return self._send_request(op="turn", dialog=_DIALOG_ID, acts=acts)["acts"]

    def close(self) -> None:
        """Stop the server and wait for it to exit."""
        if self._server is not None:
            self._server.stop()

    def __enter__(self) -> ServedPolicy:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_server": None}

    def _send_request(self, **request: Any) -> dict[str, Any]:
        if self._server is None or self._server.parent_pid != os.getpid():
            self._server = _ServerProcess(self._arguments, self._timeout)
        return self._server.send_request(request)


def _detect_act_format(state: Any) -> str:
    """ConvLab-2 divides each domain's beliefs into "semi" and "book". ConvLab-3 does not."""
    belief_state = state.get("belief_state") if isinstance(state, Mapping) else None
    if not belief_state:
        raise ValueError(f"act_format is required if state has no 'belief_state', as in {state!r:.200}.")
    return "convlab2" if any("semi" in beliefs for beliefs in belief_state.values()) else "convlab3"


class _ServerProcess:
    """One server subprocess. Threads read its output, because pipes have no portable read timeout."""

    def __init__(self, arguments: list[str], timeout: float) -> None:
        self.parent_pid = os.getpid()
        self._arguments = arguments
        self._timeout = timeout
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._stderr_tail: collections.deque[str] = collections.deque(maxlen=_STDERR_TAIL_LINES)
        try:
            process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            raise ServerError(
                f"Cannot run command {arguments[0]!r}: {error}. Set command to the path of dialog-bench."
            ) from error
        self._process: Any = process
        threads = [
            threading.Thread(target=_read_replies, args=(process.stdout, self._replies), daemon=True),
            threading.Thread(target=_forward_stderr, args=(process.stderr, self._stderr_tail), daemon=True),
        ]
        self.stop = weakref.finalize(self, _stop_process, process, threads, self.parent_pid)
        for thread in threads:
            thread.start()
        try:
            version = self.send_request({"op": "info"}).get("protocol")
            if version != PROTOCOL_VERSION:
                raise ServerError(
                    f"The server uses protocol {version!r}, but this client uses {PROTOCOL_VERSION}. "
                    "Copy convlab_client.py from the server's installation of dialog-envs."
                )
        except ServerError:
            self.stop()
            raise

    def send_request(self, request: dict[str, Any]) -> dict[str, Any]:
        """Return the reply to `request`, or raise `ServerError`."""
        if not self.stop.alive:
            raise ServerError(f"The server {self._arguments} is stopped. Create a new ServedPolicy.")
        line = json.dumps(request).encode() + b"\n"
        try:
            reply = self._exchange_line(line)
        except BaseException:  # includes KeyboardInterrupt: the next request would receive this request's reply
            self._process.kill()
            self.stop()
            raise
        if not reply["ok"]:
            message = f"The server rejected op {request['op']!r} with {reply['error']}: {reply['message']}"
            raise ServerError(message, reply["error"])
        return reply

    def _exchange_line(self, line: bytes) -> dict[str, Any]:
        with contextlib.suppress(OSError):  # if the server has exited, the end of its output reports that below
            self._process.stdin.write(line)
            self._process.stdin.flush()
        try:
            reply_line = self._replies.get(timeout=self._timeout)
        except queue.Empty:
            raise ServerError(f"The server {self._arguments} did not reply within timeout={self._timeout} s.") from None
        if not reply_line:
            self.stop()
            raise ServerError(
                f"The server {self._arguments} exited with status {self._process.returncode}.\n"
                + "".join(self._stderr_tail)
            )
        with contextlib.suppress(ValueError):
            reply = json.loads(reply_line)
            if isinstance(reply, dict) and "ok" in reply:
                return reply
        raise ServerError(f"The server {self._arguments} wrote {reply_line!r:.200}, which is not a reply.")


def _read_replies(stream: IO[bytes], replies: queue.SimpleQueue[bytes]) -> None:
    with stream:
        for line in stream:
            replies.put(line)
    replies.put(b"")


def _forward_stderr(stream: IO[bytes], tail: collections.deque[str]) -> None:
    with stream:
        for line in stream:
            tail.append(line.decode(errors="replace"))
            sys.stderr.write(tail[-1])


def _stop_process(process: Any, threads: list[threading.Thread], parent_pid: int) -> None:
    if os.getpid() != parent_pid:  # a forked process must not stop its parent's server
        return
    with contextlib.suppress(OSError):
        process.stdin.close()
    try:
        process.wait(_EXIT_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    for thread in threads:
        if thread is not threading.current_thread():  # garbage collection can run this function in any thread
            thread.join(_EXIT_TIMEOUT_SECONDS)
