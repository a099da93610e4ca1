"""The file names of a run directory, and readers of size-limited text and JSON files."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from dialog_common.validation import check_integer

RECORD_FILE = "run.json"
INTERRUPTED_RECORD_FILE = "interrupted.json"  # replaces the record of an output that a signal stopped
WEIGHTS_FILE = "policy.safetensors"
REWARD_FILE = "reward.safetensors"
MODEL_FILE = "model.zip"
CURVE_FILE = "curve.csv"
PLOT_FILE = "curve.png"
TENSORBOARD_DIRECTORY = "tensorboard"


def read_text(path: Path, max_bytes: int) -> str:
    """Return the content of a UTF-8 file of at most `max_bytes` bytes."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ValueError(f"{path} is over the limit of {max_bytes:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def read_versioned_json[T](path: Path, adapter: TypeAdapter[T], max_version: int, max_bytes: int) -> T:
    """Return the validated content of a JSON object whose key `format` is at most `max_version`."""
    text = read_text(path, max_bytes)
    try:
        document = json.loads(text)
        version = check_integer("format", document.pop("format"), 1)
        if version <= max_version:
            return adapter.validate_json(json.dumps(document), strict=True)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = format_validation_error(error) if isinstance(error, ValidationError) else f"{error!r:.200}."
        raise ValueError(f"{path} is damaged, or is not a file of dialog-bench: {cause}") from None
    raise ValueError(f"{path} has format {version}, and this release reads up to {max_version}. Upgrade dialog-envs.")


def format_validation_error(error: ValidationError) -> str:
    """Return one sentence that names the first invalid field and its value."""
    details = error.errors()[0]
    name, message = ".".join(map(str, details["loc"])), details["msg"].removeprefix("Value error, ").rstrip(".")
    if message.startswith("Input should"):
        return f"{name} must{message.removeprefix('Input should')}, not {details['input']!r:.60}."
    return f"{name}: {message}." if name else f"{message}."
