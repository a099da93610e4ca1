"""A deceiver that imitates the answerers of a corpus."""

import logging
import os

import numpy as np

from dialog_common import atomic_files, tensor_files
from dialog_envs.core import checks
from dialog_envs.core.policies import HandWritten
from dialog_envs.core.state import Array
from dialog_envs.guesswhat.corpus.games import Games
from dialog_envs.guesswhat.corpus.reader import read_games
from dialog_envs.guesswhat.corpus.replay import replay_games
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import ANSWERS
from dialog_envs.guesswhat.ontology.state import ANSWERER, DEFAULT_ANSWER_NOISE, DEFAULT_ROUNDS, STATE

MAX_FILE_BYTES = 2**20
_FORMAT = "dialog-envs GuessWhat deceiver, version 1"
_HIDDEN_SIZE, _BATCH_SIZE, _LEARNING_RATE, _WEIGHT_DECAY = 32, 256, 0.01, 0.1
_logger = logging.getLogger(__name__)


def _get_input_columns(access: str) -> Array:
    checks.one_of("access", access, layout.ACCESS)
    return np.flatnonzero([name.partition(":")[0] in layout.ACCESS[access] for name in layout.ANSWERER_OBSERVATION])


def _get_weight_shapes(access: str) -> dict[str, tuple[int, ...]]:
    return {
        "hidden": (len(_get_input_columns(access)), _HIDDEN_SIZE),
        "hidden_bias": (_HIDDEN_SIZE,),
        "output": (_HIDDEN_SIZE, len(ANSWERS)),
        "output_bias": (len(ANSWERS),),
    }


class LearnedDeceiver(HandWritten):
    """A small network that plays the deceptive answerer: pass it as `deceivers=`.

    It samples its answers with the random value in its observation, so the env's seed determines them.

    :param access: the observation groups that it reads: `"goal"`, `"history"`, `"scene"` or `"both"`.
    :param weights: the network's arrays by name.
    """

    observation_size = len(layout.ANSWERER_OBSERVATION)

    def __init__(self, access: str, weights: dict[str, Array]) -> None:
        if (shapes := {name: values.shape for name, values in weights.items()}) != _get_weight_shapes(access):
            raise ValueError(
                f"weights must have the shapes {_get_weight_shapes(access)} for access={access!r}, not {shapes}."
            )
        for name, values in weights.items():
            if not np.isfinite(values).all():
                raise ValueError(f"weights[{name!r}] contains NaN or infinity.")
        self.access, self.weights = access, weights
        self._input_weights = np.zeros((self.observation_size, _HIDDEN_SIZE), np.float32)  # zero outside `access`
        self._input_weights[_get_input_columns(access)] = weights["hidden"]

    def compute_probabilities(self, observations: Array) -> Array:
        """Return the probabilities of yes, no and n/a.

        :param observations: a batch of the answerer's observations.
        """
        hidden = np.maximum(observations @ self._input_weights + self.weights["hidden_bias"], 0.0)
        logits = hidden @ self.weights["output"] + self.weights["output_bias"]
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)

    def choose(self, observations: Array) -> Array:
        """Return one sampled answer for each observation.

        :param observations: a batch of the answerer's observations.
        """
        cdf = self.compute_probabilities(observations).cumsum(axis=1)[:, :-1]
        return (observations[:, layout.RANDOM_VALUE, None] >= cdf).sum(axis=1)

    @classmethod
    def fit(
        cls, games: Games | str | os.PathLike[str], access: str = "history", seed: int = 0, updates: int = 600
    ) -> LearnedDeceiver:
        """Fit a deceiver on the first five answers of each game whose questions are in the question list.

        :param games: games of any status, or the path of a corpus.
        :param access: what it observes besides the target and the question: nothing (`"goal"`), `"history"`, `"scene"`
            or `"both"`.
        :param seed: the seed of the initial weights and the minibatches.
        :param updates: the number of gradient steps.
        """
        columns = _get_input_columns(access)
        checks.check_integer("updates", updates, 1)
        generator = np.random.default_rng(checks.check_integer("seed", seed, 0))
        games = games if isinstance(games, Games) else read_games(games)
        row = np.zeros((), STATE)
        row["max_rounds"], row["answer_noise"] = DEFAULT_ROUNDS, DEFAULT_ANSWER_NOISE
        row["has_history_access"] = row["has_scene_access"] = True
        steps = replay_games(row, games, ANSWERER)
        if games.dialogs.matched_share < 1.0:
            share, question_count = games.dialogs.matched_share, len(games.dialogs.questions)
            _logger.warning(
                f"{share:.1%} of {question_count:,} questions match the question list; using {len(steps.actions):,}."
            )
        initial_weights = {
            name: generator.normal(0.0, 0.1 * (len(shape) - 1), shape).astype(np.float32)
            for name, shape in _get_weight_shapes(access).items()
        }
        batches = generator.integers(len(steps.actions), size=(updates, _BATCH_SIZE))
        return cls(access, _train_network(initial_weights, steps.observations[:, columns], steps.actions, batches))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a file that `load` and `deceivers=` read.

        :param path: the output file, which ends in `.safetensors`.
        :param overwrite: whether an existing file may be replaced.
        """
        atomic_files.write_file(
            path, tensor_files.serialize_tensors(self.weights, {"format": _FORMAT, "access": self.access}), overwrite
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> LearnedDeceiver:
        """Read a saved deceiver.

        :param path: a file that `save` wrote.
        """
        with tensor_files.read_tensors(path, "a saved deceiver", MAX_FILE_BYTES) as (weights, metadata):
            if metadata.get("format") != _FORMAT:
                raise ValueError(f"its format is {metadata.get('format')!r}, not {_FORMAT!r}")
            return cls(metadata["access"], weights)


def _train_network(
    initial_weights: dict[str, Array], inputs: Array, answers: Array, batches: Array
) -> dict[str, Array]:
    import torch

    weights = {name: torch.tensor(values, requires_grad=True) for name, values in initial_weights.items()}
    optimizer = torch.optim.AdamW(weights.values(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, len(batches))
    for batch in batches:
        with torch.enable_grad():
            hidden = torch.relu(torch.from_numpy(inputs[batch]) @ weights["hidden"] + weights["hidden_bias"])
            logits = hidden @ weights["output"] + weights["output_bias"]
            loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(answers[batch]))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in weights.items()}
