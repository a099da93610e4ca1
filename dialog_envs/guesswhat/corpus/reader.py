"""Reading COCO instance files, and GuessWhat?! games in either layout."""

import array
import collections
import contextlib
import functools
import gzip
import json
import logging
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from dialog_common.atomic_files import expand_path
from dialog_envs.guesswhat.corpus.games import Dialogs, Games
from dialog_envs.guesswhat.corpus.matching import match_question
from dialog_envs.guesswhat.game import scenes
from dialog_envs.guesswhat.game.scenes import get_field
from dialog_envs.guesswhat.ontology.questions import MAX_OBJECTS, MIN_OBJECTS, NO, NOT_APPLICABLE, YES
from dialog_envs.guesswhat.ontology.state import NO_INDEX, SCENE

# Sizes are after decompression. COCO's largest instances file has 470 MB.
MAX_COCO_BYTES = 600 * 2**20
MAX_GAMES_BYTES = 2 * 2**30
MAX_LINE_BYTES = 4 * 2**20
MAX_LINES = 1_000_000

_ANSWER_BY_SPELLING = {
    **dict.fromkeys(("yes", "y", "true"), YES),
    **dict.fromkeys(("no", "n", "false"), NO),
    **dict.fromkeys(("n/a", "na", "n.a", "not applicable"), NOT_APPLICABLE),
}
_UNUSED_FIELDS = ("segmentation", "keypoints")
_logger = logging.getLogger(__name__)


def read_games(path: str | os.PathLike[str], split: str | None = None) -> Games:
    """Read a COCO instances file (`.json`), or a file with one game or scene on each line (`.jsonl`).

    :param path: the file. It may also end in `.gz`.
    :param split: keep only the lines whose `guesswhat_split` has this value.
    """
    file = _check_path(path)
    file_stat = file.stat()
    return _read_games(file, split, (file.resolve(), file_stat.st_mtime_ns, file_stat.st_size))


def read_dialogs(path: str | os.PathLike[str]) -> Dialogs:
    """Read the questions and answers of every game in a file, regardless of its scene and status.

    :param path: a `.jsonl` or `.jsonl.gz` file.
    """
    file, builder = _check_path(path), _DialogsBuilder()
    _read_json_lines(file, lambda game: builder.add(_parse_rounds(get_field(game, "qas"))))
    if not builder.answers:
        raise ValueError(f"{file} has no questions.")
    return builder.build()


def _check_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"Expected the path of a file of scenes or games, not {path!r:.60}.")
    return expand_path(path)


@functools.lru_cache(maxsize=2)  # A training run creates a new env for each evaluation.
def _read_games(file: Path, split: str | None, _file_version: object) -> Games:
    builder = _GamesBuilder(split)
    if file.name.lower().removesuffix(".gz").endswith(".json"):
        _read_coco(file, builder)
    else:
        _read_json_lines(file, builder.add_line)
    games = builder.build()
    if not len(games):
        raise ValueError(f"{file} has no usable scene ({games}).")
    if games.skipped:
        _logger.warning("%s: %s.", file, games)
    return games


class _DialogsBuilder:
    def __init__(self) -> None:
        self.lengths, self.questions, self.answers = array.array("i"), array.array("b"), array.array("b")
        self._match = functools.lru_cache(maxsize=2**16)(match_question)

    def add(self, rounds: list[tuple[str, int]]) -> None:
        self.lengths.append(len(rounds))
        self.questions.extend(self._match(text) for text, _ in rounds)
        self.answers.extend(answer for _, answer in rounds)

    def build(self) -> Dialogs:
        return Dialogs(np.array(self.lengths), np.array(self.questions), np.array(self.answers))


class _GamesBuilder:
    def __init__(self, split: str | None) -> None:
        self._split, self._scenes, self._dialogs = split, bytearray(), _DialogsBuilder()
        self._skipped: collections.Counter[str] = collections.Counter()
        self._is_successful: list[bool] = []

    def add_line(self, line: Any) -> None:
        annotations, target = _parse_objects(line)
        if line.get("qas") and target is None:
            raise ValueError("'object_id', the target, is missing")
        image = line.get("image", line.get("picture", line))
        if not isinstance(status := line.get("status"), str | None):
            raise ValueError(f"'status' must be a string, such as 'success', not {status!r:.60}")
        is_successful = status is None or status.strip().lower() == "success"
        self.add(
            image, annotations, target, _parse_rounds(line.get("qas", [])), line.get("guesswhat_split"), is_successful
        )

    def add(
        self,
        image: Any,
        annotations: list[Any],
        target: Any,
        rounds: list[tuple[str, int]],
        split: Any,
        is_successful: bool = True,
    ) -> None:
        for annotation in annotations:
            scenes.parse_category(annotation)  # An unknown category is an error even in a skipped scene.
        eligible = [annotation for annotation in annotations if scenes.is_eligible(annotation)]
        target_index = next((index for index, annotation in enumerate(eligible) if annotation is target), NO_INDEX)
        if self._split is not None and split != self._split:
            self._skipped[f"outside the split {self._split!r}"] += 1
        elif len(eligible) < MIN_OBJECTS:
            self._skipped[f"with fewer than {MIN_OBJECTS} objects"] += 1
        elif len(eligible) > MAX_OBJECTS:
            self._skipped[f"with more than {MAX_OBJECTS} objects"] += 1
        elif target is not None and target_index == NO_INDEX:
            self._skipped["whose target is too small or a crowd"] += 1
        else:
            self._scenes += scenes.encode_scene(image, eligible, target_index).tobytes()
            self._dialogs.add(rounds)
            self._is_successful.append(is_successful)

    def build(self) -> Games:
        return Games(
            np.frombuffer(self._scenes, SCENE).copy(),
            self._dialogs.build(),
            dict(self._skipped),
            np.array(self._is_successful, np.bool_),
        )


def _parse_objects(line: Any) -> tuple[list[Any], Any]:
    objects = get_field(line, "objects")
    annotations = list(objects.values()) if isinstance(objects, dict) else _check_list(objects, "objects")
    if line.get("object_id") is None:
        return annotations, None
    ids = (
        objects
        if isinstance(objects, dict)
        else [get_field(annotation, "id", "object_id") for annotation in annotations]
    )
    targets = [annotation for id, annotation in zip(ids, annotations, strict=True) if str(id) == str(line["object_id"])]
    if len(targets) != 1:
        raise ValueError(f"'object_id' {line['object_id']!r:.60} must match one object, but matches {len(targets)}")
    return annotations, targets[0]


def _parse_rounds(qas: Any) -> list[tuple[str, int]]:
    rounds = []
    for qa in _check_list(qas, "qas"):
        question, answer = get_field(qa, "question", "q"), get_field(qa, "answer", "a")
        if not isinstance(question, str):
            raise ValueError(f"'question' must be a string, not {question!r:.60}")
        if (index := _ANSWER_BY_SPELLING.get(str(answer).strip().rstrip(".!").lower())) is None:
            raise ValueError(f"'answer' must be yes, no or n/a, not {answer!r:.60}")
        rounds.append((question, index))
    return rounds


def _check_list(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{name!r} must be a list, not {value!r:.60}")
    return value


def _read_coco(file: Path, builder: _GamesBuilder) -> None:
    with _open_file(file, MAX_COCO_BYTES) as stream:
        data = stream.read(MAX_COCO_BYTES + 1)
    _check_size(file, len(data), MAX_COCO_BYTES)
    with _add_error_location(
        f"{file}, read as one COCO instances file (a file with a game on each line ends in .jsonl)"
    ):
        coco = json.loads(data, object_hook=_drop_unused_fields)
        images, annotations = (_check_list(get_field(coco, name), name) for name in ("images", "annotations"))
        categories = _check_list(coco.get("categories", []), "categories")
        names = {str(get_field(category, "id")): get_field(category, "name") for category in categories}
        objects_by_image: dict[str, list[Any]] = {str(get_field(image, "id")): [] for image in images}
        if len(objects_by_image) < len(images):
            raise ValueError(f"'images' has {len(images)} entries, but {len(objects_by_image)} distinct values of 'id'")
    for number, annotation in enumerate(annotations, 1):
        with _add_error_location(f"{file}, annotation {number}"):
            image_id, category_id = str(get_field(annotation, "image_id")), get_field(annotation, "category_id")
            if image_id not in objects_by_image:
                raise ValueError(f"'image_id' {image_id:.60} is not in 'images'")
            if names and str(category_id) not in names:
                raise ValueError(f"'category_id' {category_id!r:.60} is not in 'categories'")
            annotation["category"] = names.get(str(category_id), category_id)
            objects_by_image[image_id].append(annotation)
    for image in images:
        with _add_error_location(f"{file}, image {image['id']}"):
            builder.add(image, objects_by_image[str(image["id"])], None, [], None)


def _drop_unused_fields(entry: dict[str, Any]) -> dict[str, Any]:
    for name in _UNUSED_FIELDS:
        entry.pop(name, None)
    return entry


def _read_json_lines(file: Path, handle_line: Callable[[Any], None]) -> None:
    with _open_file(file, MAX_GAMES_BYTES) as stream:
        size = 0
        for line_number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b""), 1):
            _check_size(f"{file}, line {line_number},", len(line), MAX_LINE_BYTES)
            _check_size(file, size := size + len(line), MAX_GAMES_BYTES)
            if line_number > MAX_LINES:
                raise ValueError(f"{file} has more than {MAX_LINES:,} lines, which is the limit.")
            if not line.isspace():
                with _add_error_location(f"{file}, line {line_number}"):
                    if (text := line.decode("utf-8-sig")).strip():
                        handle_line(json.loads(text))


@contextlib.contextmanager
def _open_file(file: Path, max_bytes: int) -> Iterator[IO[bytes] | gzip.GzipFile]:
    _check_size(file, file.stat().st_size, max_bytes)
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{file} is not a complete gzip file: {error}") from None


def _check_size(description: object, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise ValueError(f"{description} is larger than the limit of {max_bytes / 2**20:,.0f} MB, uncompressed.")


@contextlib.contextmanager
def _add_error_location(location: str) -> Iterator[None]:
    """Prefix the message of a parsing error with `location`."""
    try:
        yield
    except UnicodeDecodeError:
        raise ValueError(f"{location}: not UTF-8 text. A compressed file must be gzip, and end in .gz.") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{location}: not valid JSON: {error.msg}, at character {error.pos + 1}.") from None
    except RecursionError:
        raise ValueError(f"{location}: the JSON is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"{location}: {str(error).rstrip('.')}.") from None
