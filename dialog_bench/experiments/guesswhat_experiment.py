"""The experiment of Sicilia et al. (2022): a comparison of RL objectives for deception detection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

import dialog_envs
from dialog_bench.config.assignments import format_assignments
from dialog_bench.experiments.guesswhat_questioner import ENV_ID, DemonstrationPolicy, DetectorTrainer, Questioner
from dialog_bench.experiments.output import Results
from dialog_bench.reporting.tables import Table
from dialog_bench.runs import get_versions
from dialog_common import validation
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array
from dialog_envs.engine import rollout
from dialog_envs.evaluation import compute_interval
from dialog_envs.guesswhat import Detector, GuessWhat, LearnedDeceiver, read_games, simulate_games
from dialog_envs.guesswhat.ontology.layout import ACCESS
from dialog_envs.guesswhat.ontology.questions import LIKELIEST, N_QUESTIONS
from dialog_envs.guesswhat.task import OBJECT_WEIGHTS

FORMAT_VERSION = 1
STRATEGIES = ("random guess", "random questions", "no RL", *OBJECT_WEIGHTS)
MAIN_DECEIVER = "history"  # as in the paper
_CORPUS_GAMES = 3746  # the size of the paper's corpus
_CLONED_DIALOGS, _DETECTOR_BATCHES = 10_000, 60
_ALLOWED_ENV_OPTIONS = ("rounds", "answer_noise", "scenes", "split")
METRICS = {
    "object_error": "Object error",
    "object_error_cooperative": "Object error, cooperative",
    "object_error_non_cooperative": "Object error, deceived",
    "cooperation_error": "Cooperation error",
    "cooperation_gap": "Δ",
}


@dataclass(frozen=True, kw_only=True)
class ExperimentConfig:
    """The settings of the experiment. The field names are keys of `results.json`."""

    p_ncs: Sequence[float]
    seeds: Sequence[int]
    updates: int
    test_dialogs: int
    human_games: str | None = None  # the corpus for behaviour cloning of the questioner
    deceptive_games: str | None = None  # the corpus for fitting the deceivers
    env_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        validation.check_integer("seeds", len(self.seeds), 1)
        validation.check_integer("updates", self.updates, 1)
        validation.check_integer("test_dialogs", self.test_dialogs, 1000)
        for name in self.env_options:
            validation.one_of("env option of this experiment", name, _ALLOWED_ENV_OPTIONS)
        for p_nc in self.p_ncs:
            validation.real_number("p_nc", p_nc, 0.02, 0.98)

    def list_conditions(self) -> list[tuple[str, float, str]]:
        """Return each combination of deceiver, p_nc and strategy."""
        max_p_nc = max(self.p_ncs)
        return [
            *((MAIN_DECEIVER, p_nc, strategy) for p_nc in sorted(set(self.p_ncs)) for strategy in STRATEGIES),
            *(("scripted", max_p_nc, strategy) for strategy in STRATEGIES),
            *((access, max_p_nc, "object") for access in ACCESS if access != MAIN_DECEIVER),
        ]


class _RandomGuessPolicy:
    """Asks no question, and samples an object and a verdict uniformly."""

    def __init__(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def predict(self, observations: Array, action_masks: Array) -> tuple[Array, None]:
        guess_masks = action_masks[:, N_QUESTIONS : N_QUESTIONS + 2 * LIKELIEST]
        return N_QUESTIONS + self._generator.integers(guess_masks.sum(axis=1)), None


def build_header(config: ExperimentConfig) -> Results:
    """Return the entries of `results.json` other than `runs`."""
    return {"version": FORMAT_VERSION, "versions": get_versions(), **asdict(config)}


def iterate_runs(config: ExperimentConfig, on_run: Callable[[int, int], None]) -> Iterator[dict[str, Any]]:
    """Train and evaluate each seed and condition. `on_run` receives the completed and the total run count."""
    runs = (run for seed in config.seeds for run in _run_seed(config, seed))
    for completed_count, run in enumerate(runs, 1):
        on_run(completed_count, len(config.seeds) * len(config.list_conditions()))
        yield run


def _run_seed(config: ExperimentConfig, seed: int) -> Iterator[dict[str, Any]]:
    derived_seed = int(np.random.SeedSequence(seed).generate_state(1)[0])  # published results depend on this
    questioner = Questioner(derived_seed)
    questioner.clone_behaviour(*_load_demonstrations(config, derived_seed))
    if config.deceptive_games is None:
        corpus = simulate_games(
            _CORPUS_GAMES, derived_seed - 1, questioner, p_nc=1.0, ask_only=True, **config.env_options
        )
    else:
        corpus = read_games(config.deceptive_games)
    deceivers = {access: LearnedDeceiver.fit(corpus, access, derived_seed) for access in ACCESS}
    for deceiver, p_nc, strategy in config.list_conditions():
        env_options = config.env_options | {"p_nc": p_nc, "deceivers": deceivers.get(deceiver)}
        policy, env_options = _train_strategy(strategy, questioner, config.updates, derived_seed + 1, env_options)
        result = dialog_envs.evaluate(policy, ENV_ID, config.test_dialogs, seed, **env_options)
        metrics = {name: round(result[name], 5) for name in METRICS}
        yield {"seed": seed, "deceiver": deceiver, "p_nc": p_nc, "strategy": strategy, **metrics}


def _load_demonstrations(config: ExperimentConfig, seed: int) -> tuple[Array, Array]:
    if config.human_games is None:
        transitions = rollout.record_transitions(
            GuessWhat(ask_only=True, **config.env_options), DemonstrationPolicy(seed), _CLONED_DIALOGS, seed
        )
    else:
        transitions = GuessWhat(**config.env_options).read_corpus(config.human_games)
    is_question = transitions["actions"] < N_QUESTIONS
    return transitions["observations"][is_question], transitions["actions"][is_question]


def _train_strategy(
    strategy: str, questioner: Questioner, updates: int, seed: int, env_options: dict[str, Any]
) -> tuple[Policy, dict[str, Any]]:
    """Return the trained policy of `strategy`, and the env options for its evaluation."""
    if strategy == "random guess":
        return _RandomGuessPolicy(seed), env_options
    detector = Detector()
    policy: Policy
    if strategy in OBJECT_WEIGHTS:
        policy = questioner.fine_tune(detector, updates, seed, env_options | {"objective": strategy})
    else:
        policy = questioner if strategy == "no RL" else dialog_envs.random_policy(ENV_ID, seed, ask_only=True)
        detector_trainer = DetectorTrainer(detector, seed, env_options)
        for _ in range(_DETECTOR_BATCHES):
            detector_trainer.train_on_batch(policy)
    return policy, env_options | {"ask_only": True, "detector": detector}


def get_seed_values(results: Results, metric: str, deceiver: str, p_nc: float, strategy: str) -> Array:
    """Return each seed's value of `metric` in one condition."""
    condition = deceiver, p_nc, strategy
    return np.array(
        [run[metric] for run in results["runs"] if (run["deceiver"], run["p_nc"], run["strategy"]) == condition]
    )


def format_report(results: Results) -> str:
    """Return the tables of the experiment in Markdown."""

    def format_cells(*condition: Any) -> list[str]:
        samples = [get_seed_values(results, metric, *condition) for metric in METRICS]
        return [
            f"{values.mean():.3f}"
            + (f" ± {compute_interval(values)[1] - values.mean():.3f}" if len(values) > 1 else "")
            for values in samples
        ]

    p_ncs, columns = sorted(set(results["p_ncs"])), list(METRICS.values())
    tables = {
        f"Against the deceiver with {MAIN_DECEIVER} access": Table(
            ["p_NC", "Strategy", *columns],
            [[p_nc, name, *format_cells(MAIN_DECEIVER, p_nc, name)] for p_nc in p_ncs for name in STRATEGIES],
        ),
        f"Against the scripted deceivers, at p_NC {p_ncs[-1]}": Table(
            ["Strategy", *columns], [[name, *format_cells("scripted", p_ncs[-1], name)] for name in STRATEGIES]
        ),
        f"The four learned deceivers, against the object strategy at p_NC {p_ncs[-1]}": Table(
            ["Access", *columns], [[access, *format_cells(access, p_ncs[-1], "object")] for access in ACCESS]
        ),
    }
    introduction = (
        f"Means of {len(results['seeds'])} seeds with 95% intervals, {results['test_dialogs']:,} test dialogs each."
    )
    if results["env_options"]:
        introduction += f" Env options: {format_assignments(results['env_options'])}."
    sections = (f"## {title}\n\n{table.to_markdown()}" for title, table in tables.items())
    return "\n".join([f"# GuessWhat: strategies against deceivers\n\n{introduction}\n", *sections])
