"""The requests and error codes of the protocol, which `docs/serving.md` specifies."""

import enum
import reprlib
from typing import Annotated, Any, Literal

import pydantic
import pydantic_core

PROTOCOL_VERSION = 1
MAX_DIALOG_ID_LENGTH = 256
_MAX_FIELD_PATH_LENGTH = 80


class ErrorCode(enum.StrEnum):
    LINE_TOO_LONG = enum.auto()
    INVALID_UTF8 = enum.auto()
    INVALID_JSON = enum.auto()
    INVALID_REQUEST = enum.auto()
    INVALID_ACTS = enum.auto()
    UNKNOWN_DIALOG = enum.auto()
    DIALOG_EXISTS = enum.auto()
    TOO_MANY_DIALOGS = enum.auto()
    INTERNAL_ERROR = enum.auto()


class RequestError(Exception):
    """The cause of an error reply."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code


type DialogId = Annotated[str, pydantic.Field(min_length=1, max_length=MAX_DIALOG_ID_LENGTH)]
type Act = Annotated[list[str], pydantic.Field(min_length=4, max_length=5)]  # The fifth item is a confidence.


class _BaseRequest(pydantic.BaseModel, strict=True, extra="forbid"):
    pass


class InfoRequest(_BaseRequest):
    op: Literal["info"]


class StartRequest(_BaseRequest):
    op: Literal["start"]
    dialog: DialogId
    act_format: str = ""  # the manager's default


class TurnRequest(_BaseRequest):
    op: Literal["turn"]
    dialog: DialogId
    acts: list[Act]


class EndRequest(_BaseRequest):
    op: Literal["end"]
    dialog: DialogId


type Request = InfoRequest | StartRequest | TurnRequest | EndRequest

_REQUEST_ADAPTER: pydantic.TypeAdapter[Request] = pydantic.TypeAdapter(
    Annotated[Request, pydantic.Field(discriminator="op")]
)


def parse_request(line: bytes) -> Request:
    """Return the request that `line` encodes, or raise `RequestError`."""
    try:
        document = pydantic_core.from_json(line.decode(), allow_inf_nan=False, cache_strings=False)
    except UnicodeDecodeError as error:
        raise RequestError(ErrorCode.INVALID_UTF8, f"The line is not UTF-8: {error}.") from None
    except ValueError as error:
        raise RequestError(ErrorCode.INVALID_JSON, f"The line is not valid JSON: {error}.") from None
    try:
        return _REQUEST_ADAPTER.validate_python(document)
    except pydantic.ValidationError as error:
        raise _convert_validation_error(error.errors(include_url=False)[0], document) from None


def _convert_validation_error(details: pydantic_core.ErrorDetails, document: Any) -> RequestError:
    if not details["loc"]:
        return RequestError(
            ErrorCode.INVALID_REQUEST,
            f"A request must be an object whose op is info, start, turn or end, not {reprlib.repr(document)}.",
        )
    op, field, *indices = details["loc"]
    path = f"{field}{''.join(f'[{index}]' for index in indices)}"[:_MAX_FIELD_PATH_LENGTH]
    if details["type"] == "extra_forbidden":
        return RequestError(ErrorCode.INVALID_REQUEST, f"Unknown field {path!r} for op {op!r}.")
    if details["type"] == "missing":
        return RequestError(ErrorCode.INVALID_REQUEST, f"Missing field {path!r} for op {op!r}.")
    message = f"Invalid {path} {reprlib.repr(details['input'])}: {details['msg']}."
    if field == "acts":
        return RequestError(ErrorCode.INVALID_ACTS, f"{message} An act is [intent, domain, slot, value].")
    return RequestError(ErrorCode.INVALID_REQUEST, message)
