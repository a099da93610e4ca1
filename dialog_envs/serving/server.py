"""The request loop and the table of open dialogs."""

import contextlib
import dataclasses
import io
import json
import logging
import sys
from typing import IO, Any

from dialog_common import validation
from dialog_envs.core.policies import Policy
from dialog_envs.serving import protocol, streams
from dialog_envs.serving.managers import Manager, ManagerFactory, get_manager_factory
from dialog_envs.serving.protocol import ErrorCode, RequestError

DEFAULT_MAX_LINE_BYTES = 65_536
DEFAULT_MAX_DIALOGS = 10_000

_logger = logging.getLogger(__name__)


def serve_policy(
    policy: Policy,
    input_stream: IO[bytes],
    output_stream: IO[bytes],
    *,
    manager_factory: ManagerFactory | None = None,
    max_line_bytes: int = DEFAULT_MAX_LINE_BYTES,
    max_dialogs: int = DEFAULT_MAX_DIALOGS,
) -> None:
    """Write one reply line for each request line, until the input ends or the reader closes the output.

    :param policy: any object with SB3's `predict`. All dialogs share it.
    :param input_stream: the binary stream of requests.
    :param output_stream: the binary stream of replies. While serving, `print` writes to standard error.
    :param manager_factory: `manager_factory(policy)` returns the manager of a new dialog. It also receives
        `act_format=` if the request that starts the dialog has one. None selects the manager of `MultiWOZ-v0`.
    :param max_line_bytes: the maximum size of a request, excluding its line feed.
    :param max_dialogs: the maximum number of open dialogs.
    """
    for name, stream in (("input_stream", input_stream), ("output_stream", output_stream)):
        if isinstance(stream, io.TextIOBase):
            raise TypeError(f"{name} must be a binary stream, such as sys.stdin.buffer, not {stream!r}.")
    server = _Server(
        policy,
        manager_factory or get_manager_factory("MultiWOZ-v0"),
        validation.check_integer("max_line_bytes", max_line_bytes, 1),
        validation.check_integer("max_dialogs", max_dialogs, 1),
    )
    with contextlib.redirect_stdout(sys.stderr):
        # An empty turn compiles the manager, and rejects an incompatible policy, before the first request is read.
        server.manager_factory(policy).predict([])
        with contextlib.suppress(ConnectionError):
            for line in streams.read_lines(input_stream, server.max_line_bytes):
                output_stream.write(server.handle_line(line))
                output_stream.flush()


@dataclasses.dataclass
class _Server:
    policy: Policy
    manager_factory: ManagerFactory
    max_line_bytes: int
    max_dialogs: int
    managers: dict[str, Manager] = dataclasses.field(default_factory=dict)

    def handle_line(self, line: bytes | None) -> bytes:
        """Return the reply to `line`, which is None if it exceeded `max_line_bytes`."""
        try:
            if line is None:
                raise RequestError(ErrorCode.LINE_TOO_LONG, f"The line exceeds max_line_bytes={self.max_line_bytes}.")
            return _encode_reply({"ok": True, **self._handle_request(protocol.parse_request(line))})
        except RequestError as error:
            return _encode_reply({"ok": False, "error": error.code, "message": str(error)})
        except Exception as error:  # a failure in one dialog's policy or booking call must not end the other dialogs
            _logger.exception("The request failed.")
            message = f"{type(error).__name__}: {error}"
            return _encode_reply({"ok": False, "error": ErrorCode.INTERNAL_ERROR, "message": message})

    def _handle_request(self, request: protocol.Request) -> dict[str, Any]:
        match request:
            case protocol.TurnRequest():
                return {"dialog": request.dialog, "acts": self._run_turn(request)}
            case protocol.StartRequest():
                self._start_dialog(request)
                return {"dialog": request.dialog}
            case protocol.EndRequest():
                self._get_manager(request.dialog)
                del self.managers[request.dialog]
                return {"dialog": request.dialog}
            case protocol.InfoRequest():
                return {
                    "protocol": protocol.PROTOCOL_VERSION,
                    "max_line_bytes": self.max_line_bytes,
                    "max_dialogs": self.max_dialogs,
                    "open_dialogs": len(self.managers),
                }

    def _start_dialog(self, request: protocol.StartRequest) -> None:
        if request.dialog in self.managers:
            raise RequestError(ErrorCode.DIALOG_EXISTS, f"Dialog {request.dialog!r} is already open. End it first.")
        if len(self.managers) >= self.max_dialogs:
            raise RequestError(
                ErrorCode.TOO_MANY_DIALOGS,
                f"Dialog {request.dialog!r} would exceed max_dialogs={self.max_dialogs}. End a dialog first.",
            )
        options = {"act_format": request.act_format} if "act_format" in request.model_fields_set else {}
        try:
            self.managers[request.dialog] = self.manager_factory(self.policy, **options)
        except ValueError as error:
            raise RequestError(ErrorCode.INVALID_REQUEST, str(error)) from error

    def _run_turn(self, request: protocol.TurnRequest) -> Any:
        try:
            return self._get_manager(request.dialog).predict(request.acts)
        except ValueError as error:
            raise RequestError(ErrorCode.INVALID_ACTS, str(error)) from error

    def _get_manager(self, dialog_id: str) -> Manager:
        if dialog_id not in self.managers:
            raise RequestError(ErrorCode.UNKNOWN_DIALOG, f"Dialog {dialog_id!r} is not open. Start it first.")
        return self.managers[dialog_id]


def _encode_reply(reply: dict[str, Any]) -> bytes:
    return json.dumps(reply).encode() + b"\n"
