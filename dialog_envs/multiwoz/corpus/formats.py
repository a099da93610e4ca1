"""Parsers for ConvLab's corpus format and ConvLab-3's unified format."""

import contextlib
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from dialog_envs.multiwoz.ontology.normalization import fold_text
from dialog_envs.multiwoz.ontology.schema import BOOKING_DETAILS, DOMAIN_OF, FIELD_OF, Intent

MAX_BYTES = 2**30

# ConvLab-3's slot names, where they differ from the fields of the goals.
_SHORT_SLOTS = {field.lower(): short.lower() for short, field in FIELD_OF.items()} | {
    "": "none", "price range": "price", "leave at": "leave", "arrive by": "arrive", "train id": "id",
    "duration": "time", "open hours": "open", "book day": "day", "book people": "people", "book stay": "stay",
    "book time": "time",
}  # fmt: skip
_BOOKING_SLOTS = {"day", "people", "stay", "time"}
_DOMAINS = {*DOMAIN_OF, "bus"}
_INTENTS = {intent.name.lower() for intent in Intent} | {"nobook", "reqmore", "welcome", "greet"}
_TURN_KEYS = {"dialog_act", "metadata", "dialogue_acts", "speaker", "booked"}
_BOOKED = {"book": {"booked": [True]}}

SystemAct = tuple[str, str, str]  # domain, intent and slot in lower case, as ConvLab names them


class Exchange(NamedTuple):
    user_acts: list[list[str]]  # [intent, domain, slot, value]
    booked: list[str]  # the domains booked before this exchange
    system_acts: list[SystemAct]


def read_dialogs(path: Path, split: str | None) -> Iterator[list[Exchange]]:
    """Yield the dialogs of `split` in `path`, a JSON file or a zip archive that contains one."""
    corpus = load_json(path)
    if isinstance(corpus, dict):
        if split is not None:
            raise ValueError(
                f"{path} is in ConvLab's format, which has one file for each split; split must be None, not {split!r}."
            )
        dialogs_by_id, parse = corpus.items(), _parse_convlab_dialog
    elif isinstance(corpus, list) and all(isinstance(dialog, dict) for dialog in corpus):
        # The default never mixes test dialogs into training data.
        dialogs_by_id, parse = select_split(path, corpus, split, default_split="train").items(), _parse_unified_dialog
    else:
        raise ValueError(f"{path} is not a MultiWOZ corpus in ConvLab's format or in ConvLab-3's unified format.")
    for name, dialog in dialogs_by_id:
        try:
            yield [_validate_exchange(exchange) for exchange in parse(dialog)]
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{path}: entry {name} is not a MultiWOZ dialog: {cause}.") from None


def _validate_exchange(exchange: Exchange) -> Exchange:
    """Reject the acts of other corpora, which would otherwise be mapped to the nearest MultiWOZ actions."""
    for domain, intent in [(act[1], act[0]) for act in exchange.user_acts] + [act[:2] for act in exchange.system_acts]:
        if domain not in _DOMAINS or intent not in _INTENTS:
            raise ValueError(f"MultiWOZ has no act {domain}-{intent}")
    for _, _, slot, value in exchange.user_acts:
        if type(value) not in (str, int):
            raise ValueError(f"the value of slot {slot!r:.60} must be text, not {value!r:.60}")
    return exchange


def _check_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"{name!r} must be a list, not {value!r:.60}")
    return value


def _get_optional_object(turn: dict[str, Any], key: str) -> dict[str, Any]:
    value = turn.get(key)
    if not isinstance(value, dict | None):
        raise TypeError(f"{key!r} must be an object, not {value!r:.60}")
    return value or {}


def _list_booked_domains(turn: dict[str, Any]) -> list[str]:
    """Return the domains that have a booking in the `metadata` of a turn in ConvLab's format."""
    states = _get_optional_object(turn, "metadata").items()
    return [domain.lower() for domain, state in states if _check_list("booked", state["book"]["booked"])]


def load_json(path: Path) -> Any:
    """Return the parsed content of a JSON file, or of the one JSON file in a zip archive."""
    _check_size(path, path.stat().st_size)
    content = _unzip(path) if path.suffix.lower() == ".zip" else path.read_bytes()
    try:
        return json.loads(content, object_hook=_drop_unused_keys)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}); a corpus is a .json file or a .zip of one.") from None


def _unzip(path: Path) -> bytes:
    with path.open("rb") as zip_file:
        with _translate_zip_errors(path):
            archive = zipfile.ZipFile(zip_file)
        member = _find_corpus_member(path, archive)
        _check_size(path, member.file_size)
        with _translate_zip_errors(path), archive.open(member) as file:
            return file.read(member.file_size)


@contextlib.contextmanager
def _translate_zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # An encrypted member, or a compression that Python lacks.
        raise ValueError(f"{path} cannot be unpacked: {error}.") from None
    except Exception as error:  # Each compression has errors of its own.
        raise ValueError(f"{path} is truncated or is not a zip file ({error}).") from None


def _drop_unused_keys(entry: dict[str, Any]) -> dict[str, Any]:
    """Drop a turn's unused keys during parsing, which saves most of the memory and much of the time."""
    if ("dialog_act" in entry or "dialogue_acts" in entry) and not ("log" in entry or "turns" in entry):  # a turn
        entry = {key: entry[key] for key in entry.keys() & _TURN_KEYS}
        with contextlib.suppress(KeyError, TypeError, AttributeError):  # reported later, with the dialog's name
            entry["metadata"] = dict.fromkeys(_list_booked_domains(entry), _BOOKED)
    return entry


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} has {size:,} bytes, and the limit is {MAX_BYTES:,}.")


def _find_corpus_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    names = {member: PurePosixPath(member.filename).name.lower() for member in archive.infolist()}
    # macOS adds a hidden metadata file for each file, and ConvLab-3 packs its tables beside the dialogs.
    candidates = [member for member, name in names.items() if name.endswith(".json") and not name.startswith(".")]
    candidates = [member for member in candidates if names[member] == "dialogues.json"] or candidates
    if len(candidates) != 1:
        raise ValueError(f"{path} must contain one .json file of dialogs, but contains {len(candidates)}.")
    return candidates[0]


def select_split(
    path: Path, dialogs: list[dict[str, Any]], split: str | None, default_split: str
) -> dict[int, dict[str, Any]]:
    """Return the unified-format dialogs of `split` by index. If `split` is None, a single split is returned whole."""
    splits = [str(dialog.get("data_split")).lower() for dialog in dialogs]
    if split is None and len(set(splits)) <= 1:
        return dict(enumerate(dialogs))
    split = split or default_split
    if split not in splits:
        raise ValueError(f"{path} has no {split!r} dialogs; its splits are {sorted(set(splits))}.")
    return {index: dialog for index, dialog in enumerate(dialogs) if splits[index] == split}


def _parse_convlab_dialog(dialog: dict[str, Any]) -> Iterator[Exchange]:
    booked: list[str] = []
    turns = _check_list("log", dialog["log"])
    for user, system in zip(turns[::2], turns[1::2], strict=False):
        user_acts = [[intent, domain, slot, value] for domain, intent, slot, value in _parse_convlab_acts(user)]
        yield Exchange(user_acts, booked, [act[:3] for act in _parse_convlab_acts(system)])
        booked = _list_booked_domains(system)


def _parse_convlab_acts(turn: dict[str, Any]) -> Iterator[tuple[str, str, str, str]]:
    acts = {} if turn.get("dialog_act") == "No Annotation" else _get_optional_object(turn, "dialog_act")
    for name, slots in acts.items():
        domain, intent = fold_text(name).split("-")
        for pair in _check_list(name, slots):
            slot, value = _check_list(f"{name} entry", pair)
            yield domain, intent, fold_text(slot), value


def _parse_unified_dialog(dialog: dict[str, Any]) -> Iterator[Exchange]:
    user_acts: list[list[str]] = []
    for turn in _check_list("turns", dialog["turns"]):
        acts = [
            [fold_text(act["intent"]), fold_text(act["domain"]), fold_text(act["slot"]), act.get("value", "")]
            for group_name, group in turn["dialogue_acts"].items()
            for act in _check_list(group_name, group)
        ]
        speaker = turn["speaker"].lower()
        if speaker == "user":
            user_acts += acts
        elif speaker == "system":
            bookings_by_domain = turn.get("booked", {}).items()
            booked = [domain.lower() for domain, bookings in bookings_by_domain if _check_list("booked", bookings)]
            yield Exchange(user_acts, booked, _restore_booking_acts(acts))
            user_acts = []
        else:
            raise ValueError(f"its speaker {speaker!r} is neither user nor system")


def _restore_booking_acts(acts: list[list[str]]) -> list[SystemAct]:
    """Map the booking acts of ConvLab-3, which belong to each domain, back to the Booking domain."""
    booked_domains = {domain for intent, domain, _, _ in acts if intent == "book"}
    restored = []
    for intent, domain, long_slot, _ in acts:
        slot = "car" if (domain, long_slot) == ("taxi", "type") else _SHORT_SLOTS.get(long_slot, long_slot)
        is_confirmation = domain in booked_domains and intent in ("book", "inform")
        if domain == "train":
            intent = "offerbooked" if is_confirmation else intent
        elif domain in BOOKING_DETAILS:
            if is_confirmation and slot in _BOOKING_SLOTS | {"none", "name", "ref"}:
                domain, intent = "booking", "book"
            elif intent == "offerbook":
                domain, intent = "booking", "inform"
            elif intent == "nobook" or slot in _BOOKING_SLOTS:
                domain = "booking"
        elif intent == "book":  # A taxi is booked by naming the car.
            continue
        restored.append((domain, intent, slot))
    return restored
