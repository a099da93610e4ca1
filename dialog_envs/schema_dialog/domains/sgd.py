"""Domains from the search services of the Schema-Guided Dialogue corpus (Rastogi et al. 2020)."""

import collections
import dataclasses
import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from dialog_common.atomic_files import PathLike, expand_path
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.table_files import MAX_FILE_BYTES


@dataclasses.dataclass
class _ServiceLog:
    """What the dialogs show of one service. The corpus has no databases."""

    results: dict[str, set[tuple[tuple[str, str], ...]]] = dataclasses.field(default_factory=dict)  # by intent
    arguments: dict[str, set[str]] = dataclasses.field(default_factory=dict)  # by slot
    offered_slots: set[str] = dataclasses.field(default_factory=set)


def load_sgd_domains(directory: PathLike) -> list[Domain]:
    """Return one domain for each search intent that has results in the dialogs. Those results are its table.

    :param directory: one split of the corpus, with `schema.json` and `dialogues_*.json`, which can be gzipped.
    """
    directory = expand_path(directory)
    path, dialog_paths = directory / "schema.json", sorted(directory.glob("dialogues_*.json*"))
    if not path.is_file() or not dialog_paths:
        raise FileNotFoundError(f"{directory} must hold schema.json and dialogues_*.json, as a split such as dev does.")
    logs = collections.defaultdict[str, _ServiceLog](_ServiceLog)
    try:
        for path in dialog_paths:
            for frame in (frame for dialog in _load_json(path) for turn in dialog["turns"] for frame in turn["frames"]):
                _record_frame(logs[frame["service"]], frame)
        path = directory / "schema.json"
        domains = [domain for service in _load_json(path) for domain in _build_domains(service, logs)]
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
        RecursionError,
        gzip.BadGzipFile,
        zlib.error,
    ) as error:
        raise ValueError(f"{path} is not in the format of Schema-Guided Dialogue ({error!r:.200}).") from None
    if not domains:
        raise ValueError(f"The dialogs in {directory} have no search results for a service of its schema.json.")
    return domains


def _load_json(path: Path) -> Any:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"it has more than the limit of {MAX_FILE_BYTES:,} bytes")
    return json.loads(content)


def _record_frame(log: _ServiceLog, frame: dict[str, Any]) -> None:
    log.offered_slots.update(action["slot"] for action in frame["actions"] if action["act"] == "OFFER")
    if call := frame.get("service_call"):
        results = (tuple(sorted(result.items())) for result in frame.get("service_results", []))
        log.results.setdefault(call["method"], set()).update(results)
        for slot, value in call["parameters"].items():
            log.arguments.setdefault(slot, set()).add(value)


def _build_domains(service: dict[str, Any], logs: dict[str, _ServiceLog]) -> list[Domain]:
    log, intents = logs[service["service_name"]], service["intents"]
    searches = [intent for intent in intents if not intent["is_transactional"]]
    transaction_slots: list[str] = next(
        (intent["required_slots"] for intent in intents if intent["is_transactional"]), []
    )
    domains = []
    for intent in searches:
        rows = [dict(result) for result in sorted(log.results.get(intent["name"], ()))]
        if not rows:
            continue
        columns = [slot for slot in intent["result_slots"] if any(slot in row for row in rows)]
        constraints = [
            slot for slot in [*intent["required_slots"], *sorted(intent["optional_slots"])] if slot in columns
        ]
        key = _select_key(rows, columns, log.offered_slots)
        domains.append(
            Domain(
                name=(service["service_name"] + f"_{intent['name']}" * (len(searches) > 1)).lower(),
                table=rows,
                key=key,
                constraints=constraints,
                required=[slot for slot in intent["required_slots"] if slot in columns],
                requestable=[slot for slot in columns if slot != key and slot not in intent["required_slots"]],
                booking={
                    slot: sorted(log.arguments[slot])
                    for slot in transaction_slots
                    if slot not in columns and slot in log.arguments
                },
            )
        )
    return domains


def _select_key(rows: list[dict[str, str]], columns: list[str], offered_slots: set[str]) -> str:
    """Among the slots that the corpus's system offers, prefer a name, and then the most distinct values."""

    def compute_priority(slot: str) -> tuple[bool, bool, bool, int]:
        values = {row.get(slot) for row in rows}
        return None not in values, slot in offered_slots, slot.endswith(("name", "title")), len(values)

    return max(columns, key=compute_priority)
