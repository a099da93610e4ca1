"""GuessWhat's options, and its implementation of the `Task` interface."""

import functools
import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array, Row
from dialog_envs.core.task import Seat, Task, Turn
from dialog_envs.guesswhat import rules
from dialog_envs.guesswhat.agents.deceiver import LearnedDeceiver
from dialog_envs.guesswhat.agents.detector import Detector, compute_bayes_weights
from dialog_envs.guesswhat.agents.expert import ExpertAnswerer, ExpertQuestioner
from dialog_envs.guesswhat.corpus.games import Games
from dialog_envs.guesswhat.corpus.reader import read_games
from dialog_envs.guesswhat.corpus.replay import replay_games
from dialog_envs.guesswhat.game import rendering, scenes, tables
from dialog_envs.guesswhat.ontology import layout, questions
from dialog_envs.guesswhat.ontology.categories import KIND_BY_CATEGORY, KINDS
from dialog_envs.guesswhat.ontology.state import (
    DEFAULT_ANSWER_NOISE,
    DEFAULT_ROUNDS,
    MAX_ROUNDS,
    NO_INDEX,
    QUESTIONER,
    SCENE,
    STATE,
    Answerer,
    Tables,
)

SEATS = ("questioner", "answerer")
OBJECT_WEIGHTS = {"object": 1.0, "cooperation": 0.0, "mixed": 0.5}
DEFAULT_DECEIVER_WEIGHTS = {"spam": 0.19, "contradiction": 0.405, "alternate": 0.405}
_ANSWERER_NAMES = tuple(answerer.name.lower() for answerer in Answerer)
_logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class GuessWhat(Task):
    """Identify a target object among 3 to 20 by asking yes/no questions, and judge whether the answerer cooperated.

    The game is GuessWhat?! (de Vries et al. 2017) with the non-cooperative answerers of Sicilia et al. (2022), played
    without pixels or free text: a scene is categories and boxes, and a question is one of a fixed list.

    **Actions.** 118 questions, then 42 guesses. A guess is an object, with the verdict `cooperative` or `deceptive`.
    The object is one of 20 indices in the scene, or `likeliest`, the fixed guesser's choice.

    **Observation.** 151 values from 0 to 1, all computed from the scene and the answers: the rounds left, the
    likelihood of the answers under an honest, contradicting, spamming or random answerer, the posterior over objects
    if the answerer is honest, and each question's (information gain / maximum gain)⁴. See `observation_names`.

    **Reward and termination.** A guess ends the game and gives the only reward. A question after the last round
    forfeits both guesses. `is_success` means the correct object. The last `info` also sets `object_right`,
    `cooperation_right` and `non_cooperative`.

    **The answerer.** It observes its role and answers yes, no or n/a, with no noise added. It receives 1, and
    `is_success`, if the questioner finds the object when it cooperates, or misses it when it deceives.

    **Reset options.** `scene` (as in `goal()`), `target` (an index in that scene) and `answerer` (`"cooperative"`, a
    scripted deceiver's name, or `"policy"` for whichever deceiver the env has).

    :param p_nc: the probability that the answerer does not cooperate.
    :param rounds: the maximum number of questions, 1 to 20.
    :param answer_noise: the probability that a scripted answerer swaps yes and no, 0 to 0.5.
    :param deceivers: `"spam"`, `"contradiction"`, `"alternate"`, or a dict of their weights (by default .19, .405
        and .405). Or a `LearnedDeceiver`, or the `.safetensors` file of one.
    :param objective: a reward of 1 for the correct `"object"`, 1 for the correct verdict on `"cooperation"`, or
        0.5 for each (`"mixed"`).
    :param ask_only: the paper's set-up. The only actions are questions; after the last, the fixed guesser selects
        the object and the detector gives the verdict.
    :param detector: a `Detector` that you train. By default, the Bayes-optimal one against `deceivers`.
    :param observation: `"features"`, or `"raw"` for the boxes, categories and answers themselves (2,037 values).
    :param scenes: a COCO instances file, a file of GuessWhat?! games, or `Games`. By default scenes are generated.
    :param split: keep only the lines of that file whose `guesswhat_split` is this.
    :param seat: the agent's role: `"questioner"` or `"answerer"`.
    :param access: what the answerer observes besides the target and the question: nothing (`"goal"`),
        `"history"`, `"scene"` or `"both"`.
    :param partner: a policy for the other player. By default, the scripted answerers or the expert questioner.
    :param partner_plays: whether an answering partner plays only the `"deceiver"`, or `"all"` games.
    :param float_observations: has no effect, since the observations are float32.
    """

    p_nc: float = 0.0
    rounds: int = DEFAULT_ROUNDS
    answer_noise: float = DEFAULT_ANSWER_NOISE
    deceivers: str | Mapping[str, float] | LearnedDeceiver | os.PathLike[str] | None = None
    objective: str = "object"
    ask_only: bool = False
    detector: Detector | None = None
    observation: str = "features"
    scenes: str | os.PathLike[str] | Games | None = None
    split: str | None = None
    seat: str = "questioner"
    access: str = "both"
    partner: Policy | None = None
    partner_plays: str = "deceiver"

    rules: ClassVar[ModuleType] = rules
    final_info = ("is_success", "object_right", "cooperation_right", "non_cooperative")
    reset_options = ("scene", "target", "answerer")
    level_names = ("topic", "form", "value")
    default_weight = 0.005  # far below the value of a question, so that no learned reward favours an early guess

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real_number("p_nc", self.p_nc, 0, 1)
        checks.check_integer("rounds", self.rounds, 1, MAX_ROUNDS)
        checks.real_number("answer_noise", self.answer_noise, 0, 0.5)
        checks.check_boolean("ask_only", self.ask_only)
        checks.one_of("objective", self.objective, OBJECT_WEIGHTS)
        checks.one_of("observation", self.observation, ("features", "raw"))
        checks.one_of("seat", self.seat, SEATS)
        checks.one_of("access", self.access, layout.ACCESS)
        checks.one_of("partner_plays", self.partner_plays, ("deceiver", "all"))
        if not isinstance(self.detector, Detector | None):
            raise TypeError(f"detector must be a dialog_envs.guesswhat.Detector, not {self.detector!r}.")
        learned_deceiver = _load_learned_deceiver(self.deceivers)
        self._deceiver_probabilities = _parse_deceiver_weights(None if learned_deceiver else self.deceivers)
        self._scenes = self._load_scenes()
        self._partner = self._select_partner(learned_deceiver)

    def _load_scenes(self) -> Array:
        if self.scenes is not None and not isinstance(self.scenes, Games):
            if not isinstance(self.split, str | None):
                raise TypeError(f"split must be a name such as 'test', not {self.split!r}.")
            return read_games(self.scenes, self.split).scenes
        if self.split is not None:
            raise ValueError(f"split={self.split!r} selects lines of a file, so it needs scenes=PATH.")
        return np.zeros(0, SCENE) if self.scenes is None else scenes.validate_scenes(self.scenes.scenes)

    def _select_partner(self, learned_deceiver: LearnedDeceiver | None) -> Policy | None:
        if learned_deceiver and (self.partner is not None or self.seat == "answerer" or self.partner_plays == "all"):
            raise ValueError(
                "A LearnedDeceiver as deceivers needs partner=None, partner_plays='deceiver' and seat='questioner', "
                f"not {self.partner!r}, {self.partner_plays!r} and {self.seat!r}."
            )
        if self.partner is not None and self._partner_only_deceives and self.p_nc == 0:
            raise ValueError("partner plays only deceivers, but p_nc is 0. Increase p_nc, or pass partner_plays='all'.")
        partner = learned_deceiver or self.partner
        if partner is None and self.seat == "questioner" and self.partner_plays == "all":
            raise ValueError("partner_plays='all' needs a partner, but partner is None.")
        if (
            isinstance(partner, LearnedDeceiver)
            and self.access != "both"
            and partner.access not in ("goal", self.access)
        ):
            raise ValueError(
                f"access={self.access!r} hides inputs of the LearnedDeceiver, which has access={partner.access!r}. "
                "Omit access, or fit the deceiver with the same value."
            )
        if self.deceivers is not None and self.p_nc == 0:
            # This is not an error, because a sweep over p_nc can include 0.
            warnings.warn(
                "deceivers has no effect with p_nc=0, except under the reset option answerer='policy'. "
                "Increase p_nc, or use GuessWhatNonCoop-v0.",
                stacklevel=2,
            )
        return partner

    @property
    def _partner_only_deceives(self) -> bool:
        return self.seat == "questioner" and self.partner_plays == "deceiver"

    def seats(self) -> Sequence[Seat]:
        return _build_seats(self.observation == "raw", self.ask_only)

    def blank_row(self) -> Array:
        row = np.zeros((), STATE)
        row["agent"], row["given_answerer"] = SEATS.index(self.seat), NO_INDEX
        row["p_nc"], row["max_rounds"], row["answer_noise"] = self.p_nc, self.rounds, self.answer_noise
        row["deceiver_cdf"] = tables.compute_cdf(self._deceiver_probabilities)
        row["object_weight"] = OBJECT_WEIGHTS[self.objective]
        row["ask_only"], row["is_raw"] = self.ask_only, self.observation == "raw"
        row["has_history_access"] = "history" in layout.ACCESS[self.access]
        row["has_scene_access"] = "scene" in layout.ACCESS[self.access]
        row["partner_only_deceives"] = self._partner is not None and self._partner_only_deceives
        return row

    def tables(self) -> Tables:
        if self.detector is None:
            weights = compute_bayes_weights(self.p_nc, self._deceiver_probabilities)
        else:
            self.detector.warn_if_in_worker()
            weights = self.detector.weights
        return Tables(tables.build_constants(float(self.answer_noise)), self._scenes, weights)

    def expert(self) -> Policy:
        return ExpertQuestioner(self.blank_row(), self.tables()) if self.seat == "questioner" else ExpertAnswerer()

    def partner_policy(self) -> Policy | None:
        return self._partner

    def given_fields(self, options: Mapping[str, Any]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if "answerer" in options:
            checks.one_of("answerer", options["answerer"], _ANSWERER_NAMES)
            fields["given_answerer"] = _ANSWERER_NAMES.index(options["answerer"])
        if "scene" in options:
            try:
                scene = scenes.encode_scene(options["scene"], scenes.get_field(options["scene"], "objects"))
            except (TypeError, ValueError) as error:
                raise ValueError(f"Invalid reset option 'scene': {str(error).rstrip('.')}.") from None
            if "target" in options:
                scene["target"] = checks.check_integer("target", options["target"], 0, int(scene["count"]) - 1)
            fields |= {"given_scene": scene, "has_given_scene": True}
        elif "target" in options:
            raise ValueError(
                f"The reset option target={options['target']!r} needs the option 'scene', which it indexes."
            )
        return fields

    def goal(self, row: Row) -> dict[str, Any]:
        scene = row["scene"]
        return {
            "scene": scenes.decode_scene(scene),
            "target": int(scene["target"]),
            "answerer": _ANSWERER_NAMES[row["answerer"]],
        }

    def transcript(self, row: Row) -> list[Turn]:
        return rendering.build_transcript(row)

    def heading(self, row: Row) -> str:
        return rendering.format_heading(row)

    def picture(self, row: Row) -> Array:
        return rendering.draw_picture(row)

    def action_levels(self) -> Array:
        # The alphabetical order of the labels numbers the classes, and the shipped weights depend on it.
        classes = [_get_action_levels(name) for name in self.agent_seat().action_names]
        return np.column_stack([np.unique(level, return_inverse=True)[1] for level in zip(*classes, strict=True)])

    def metrics(self, outcomes: Array) -> dict[str, Array]:
        is_wrong, is_deceptive = ~outcomes["object_right"], outcomes["non_cooperative"]
        return {
            "object_error": is_wrong,
            "object_error_cooperative": is_wrong[~is_deceptive],
            "object_error_non_cooperative": is_wrong[is_deceptive],
            **{
                f"object_error_{name}": is_wrong[outcomes["answerer"] == _ANSWERER_NAMES.index(name)]
                for name in DEFAULT_DECEIVER_WEIGHTS
            },
            "cooperation_error": ~outcomes["cooperation_right"],
            "detector_error": ~outcomes["detector_right"],
            "cooperation_gap": np.where(is_deceptive, 1.0, -1.0) * is_wrong,  # mean: p̂·oer(NC) − (1 − p̂)·oer(CP)
            "non_cooperative_share": is_deceptive,
            "chance_rate": 1.0 / outcomes["objects"],
            "objects": outcomes["objects"].astype(np.float64),
        }

    def read_corpus(self, path: str | Path) -> dict[str, Array]:
        """Return demonstrations from the successful games of a corpus.

        Only questions in the question list are kept. The corpus does not record guesses, so each guess is `likeliest`.

        :param path: a file of GuessWhat?! games.
        """
        if self.seat != "questioner" or self.ask_only:
            raise ValueError(
                "Demonstrations from a corpus need seat='questioner' and ask_only=False, "
                f"not seat={self.seat!r} and ask_only={self.ask_only}."
            )
        guess = questions.ACTION_NAMES.index("guess:likeliest:cooperative")
        all_games = read_games(path)
        if not len(games := all_games.select_successful()):
            raise ValueError(f"None of the {len(all_games):,} games in {path} has the status 'success'.")
        if len(games) < len(all_games):
            _logger.warning("%s: skipped %d games whose status is not 'success'.", path, len(all_games) - len(games))
        steps = replay_games(self.blank_row(), games, QUESTIONER, final_action=guess)
        dones = steps.actions == guess
        next_observations = steps.observations[np.arange(len(dones)) + ~dones]  # A guess changes no observation.
        return {
            "observations": steps.observations,
            "actions": steps.actions,
            "next_observations": next_observations,
            "dones": dones,
        }


@functools.cache
def _build_seats(is_raw: bool, ask_only: bool) -> tuple[Seat, ...]:
    names = layout.RAW_OBSERVATION if is_raw else layout.FEATURES, layout.ANSWERER_OBSERVATION
    actions = questions.QUESTION_NAMES if ask_only else questions.ACTION_NAMES, questions.ANSWERS
    return tuple(
        Seat(seat, spaces.Box(0.0, 1.0, (len(observation_names),), np.float32), observation_names, action_names)
        for seat, observation_names, action_names in zip(SEATS, names, actions, strict=True)
    )


def _load_learned_deceiver(deceivers: Any) -> LearnedDeceiver | None:
    if isinstance(deceivers, os.PathLike) or (isinstance(deceivers, str) and Path(deceivers).suffix):
        return LearnedDeceiver.load(deceivers)
    return deceivers if isinstance(deceivers, LearnedDeceiver) else None


def _parse_deceiver_weights(deceivers: Any) -> list[float]:
    weights = DEFAULT_DECEIVER_WEIGHTS if deceivers is None else deceivers
    if isinstance(weights, str):
        weights = {weights: 1.0}
    if not isinstance(weights, Mapping):
        raise TypeError(
            f"deceivers must be a name, a dict of weights by name, or a LearnedDeceiver, not {deceivers!r}."
        )
    for name, weight in weights.items():
        checks.one_of("deceiver", name, DEFAULT_DECEIVER_WEIGHTS)
        checks.real_number(f"deceivers[{name!r}]", weight, 0, 1e9)
    if not (total := sum(weights.values())):
        raise ValueError(f"deceivers needs a weight above 0, but is {deceivers!r}.")
    return [weights.get(name, 0.0) / total for name in DEFAULT_DECEIVER_WEIGHTS]


def _get_action_levels(action_name: str) -> tuple[str, str, str]:
    """Return an action's topic, form and value. A category's value is its kind, and a guess's is its verdict."""
    form, *values = action_name.split(":")
    if form == "guess":
        return form, "guess likeliest" if values[0] == "likeliest" else "guess index", values[1]
    if form == "category":
        return "what", form, KINDS[KIND_BY_CATEGORY[questions.QUESTION_NAMES.index(action_name)]]
    topic = {"kind": "what", "half": "where", "column": "where", "row": "where", "quadrant": "where"}.get(form, form)
    return topic, form, values[0] if values else form
