"""The discriminators of GAIL and AIRL, and their training on the agent's steps."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from dialog_common.atomic_files import PathLike
from dialog_common.validation import check_integer, check_positive, real_number
from reward_wrappers import storage
from reward_wrappers.demonstrations import Demonstrations
from reward_wrappers.env_info import EnvInfo
from reward_wrappers.features import Standardizer, find_binary_columns
from reward_wrappers.kernels import layers
from reward_wrappers.online.network import Network
from reward_wrappers.transitions import Transitions

BATCH_SIZE = 128
CLONE_LEARNING_RATE = 5e-3
LOG_PROB_FLOOR = -12.0
FEATURE_LIMIT = 10.0

LogProb = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True)
class OnlineSettings:
    """Keyword options of AIRL and GAIL.

    :param update_every: the number of frames between two training rounds.
    :param epochs: the number of passes over those frames in a round; the paper's training ratio.
    :param learning_rate: the discriminator's learning rate.
    :param pretrain: the number of updates before the first frame, against uniformly random actions.
    :param gamma: AIRL's discount factor.
    :param seed: the seed of the initial weights and of all sampling.
    """

    update_every: int = 512
    epochs: int = 4
    learning_rate: float = 1e-3
    pretrain: int = 500
    gamma: float = 0.9
    seed: int = 0

    def __post_init__(self) -> None:
        for name, minimum in (("update_every", 1), ("epochs", 1), ("pretrain", 0), ("seed", 0)):
            object.__setattr__(self, name, check_integer(name, getattr(self, name), minimum))
        object.__setattr__(self, "learning_rate", check_positive("learning_rate", self.learning_rate))
        object.__setattr__(self, "gamma", real_number("gamma", self.gamma, 0, 1))


@dataclass(frozen=True)
class Batch:
    """Encoded steps."""

    rows: np.ndarray
    actions: np.ndarray

    def take(self, indices: np.ndarray) -> Self:
        """Return the selected steps."""
        return type(self)(*[field.take(indices, axis=0) for field in vars(self).values()])


@dataclass(frozen=True)
class AIRLBatch(Batch):
    """Encoded steps, with the additional inputs of AIRL."""

    next_rows: np.ndarray
    terminated: np.ndarray
    log_probs: np.ndarray


class Learner:
    """A discriminator of the demonstrations against the agent. Several wrappers may share one."""

    FORMAT_KIND: ClassVar[str]  # stored in files
    extra_outputs: ClassVar[int] = 0
    training_step_count = 0  # of all wrappers that train it, without the first step of each

    def __init__(self, env_info: EnvInfo, demonstrations: Demonstrations, settings: OnlineSettings) -> None:
        self.settings, self.demonstrations = settings, demonstrations
        self.features, self.n_actions, self.env_signature = (
            env_info.features,
            env_info.n_actions,
            env_info.get_signature(),
        )
        self.rng = np.random.default_rng(settings.seed)
        self.network = Network(self.features.size, self.n_actions + self.extra_outputs, self.rng)
        rows = self.features(demonstrations.observations)
        self.standardizer = None if find_binary_columns(rows).all() else Standardizer.fit(rows)
        self.rounds = 0
        self.recent_scores = np.full(1, 0.5)  # the discriminator's scores on the frames of the last round
        self._waiting: list[tuple[np.ndarray, ...]] = []
        self._waiting_frames = 0
        self._process = os.getpid()
        self._shared = False

    def compute_logits(self, batch: Batch) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
        """Return the logits of "expert", and a function that backpropagates their gradient."""
        raise NotImplementedError

    def encode_steps(self, *steps: np.ndarray, log_prob: float | None = None) -> Batch:
        """Encode observations, actions, next observations and terminations."""
        raise NotImplementedError

    def score(self, observations: np.ndarray, *other_fields: np.ndarray) -> np.ndarray:
        """Return the probability that each step is the expert's. The arguments are those of `encode_steps`."""
        return _sigmoid(self.compute_logits(self.encode_steps(observations, *other_fields))[0])

    def observe(self, steps: Transitions) -> None:
        """Buffer the agent's steps, and train on them when there are enough for a round."""
        self._waiting.append(tuple([field.copy() for field in steps[:4]]))
        self._waiting_frames += len(steps.actions)
        if self._waiting_frames >= self.settings.update_every:
            if self._shared:
                self._check_process()
            frames = self._concatenate_pending_steps()
            self._waiting, self._waiting_frames = [], 0
            self.learn(*frames)

    def learn(self, *frames: np.ndarray) -> None:
        """Train for one round on these frames and as many demonstrated steps."""
        agent = self.encode_steps(*frames)
        count = len(agent.actions)
        expert = self.encode_steps(*self._sample_demonstrations(count))
        for indices in self._split_minibatches(count, self.settings.epochs):
            self._update_discriminator(expert.take(indices), agent.take(indices), self.settings.learning_rate)
        self.recent_scores = _sigmoid(self.compute_logits(agent)[0])
        self.rounds += 1

    def pretrain(self) -> None:
        """Train on demonstrated actions against random actions in the same states."""
        for _ in range(self.settings.pretrain):
            expert = self.encode_steps(*self._sample_demonstrations(BATCH_SIZE), log_prob=-np.log(self.n_actions))
            negatives = dataclasses.replace(expert, actions=self.rng.integers(self.n_actions, size=BATCH_SIZE))
            self.recent_scores = self._update_discriminator(expert, negatives, 3 * self.settings.learning_rate)

    def mark_shared(self) -> None:
        """Record that another wrapper uses this learner."""
        self._check_process()
        self._shared = True

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the complete training state, including the demonstrations."""
        arrays = self.get_network_arrays() | {"recent_scores": self.recent_scores}
        arrays |= {f"demonstrations.{name}": array for name, array in self.demonstrations.get_arrays().items()}
        arrays |= {f"waiting.{index}": array for index, array in enumerate(self._concatenate_pending_steps())}
        metadata = {
            "env": self.env_signature,
            "settings": dataclasses.asdict(self.settings),
            "demonstrations": self.demonstrations.source,
            "rounds": self.rounds,
            "rng": self.rng.bit_generator.state,
        }
        storage.write_arrays(path, self.FORMAT_KIND, arrays, metadata, overwrite)

    @classmethod
    def load(cls, path: PathLike, env_info: EnvInfo) -> Self:
        """Read a file that `save` wrote."""
        arrays, metadata = storage.read_arrays(path, cls.FORMAT_KIND)
        env_info.check_signature(metadata["env"])

        def select_arrays(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): arrays[name] for name in sorted(arrays) if name.startswith(prefix)}

        demonstrations = Demonstrations(**select_arrays("demonstrations."), source=metadata["demonstrations"])
        learner = cls(env_info, demonstrations, OnlineSettings(**metadata["settings"]))
        for name, array in learner.get_network_arrays().items():
            array[...] = arrays[name]
        learner.rng.bit_generator.state = metadata["rng"]
        learner.rounds, learner.recent_scores = metadata["rounds"], arrays["recent_scores"]
        if pending := tuple(select_arrays("waiting.").values()):
            learner._waiting, learner._waiting_frames = [pending], len(pending[0])
        return learner

    def restore(self, loaded: Learner) -> None:
        """Copy the state of `loaded`, except for the attributes that files do not store."""
        vars(self).update({name: value for name, value in vars(loaded).items() if name not in ("_shared", "log_prob")})

    def get_network_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays of all networks, by name."""
        return self.network.get_state("discriminator")

    def _encode_observations(self, observations: np.ndarray) -> np.ndarray:
        rows = self.features(observations)
        if rows.dtype != np.int8 and not np.isfinite(rows).all():
            raise ValueError("an observation contains NaN or infinity")
        if self.standardizer or rows.dtype != np.int8:
            # The agent reaches states far from any demonstrated one.
            rows = (self.standardizer(rows) if self.standardizer else rows).clip(-FEATURE_LIMIT, FEATURE_LIMIT)
        return layers.compress_rows(rows)

    def _update_discriminator(self, expert: Batch, agent: Batch, learning_rate: float) -> np.ndarray:
        """Take one step on the cross-entropy loss. Returns the agent's scores."""
        for batch, label in ((expert, 1), (agent, 0)):
            logits, backward = self.compute_logits(batch)
            scores = _sigmoid(logits)
            backward((scores - label) / len(scores))
        self.network.apply_gradient(learning_rate)
        return scores

    def _split_minibatches(self, count: int, epochs: int) -> list[np.ndarray]:
        minibatch_count = max(1, count // BATCH_SIZE)
        return [part for _ in range(epochs) for part in np.array_split(self.rng.permutation(count), minibatch_count)]

    def _sample_demonstrations(self, count: int) -> tuple[np.ndarray, ...]:
        demonstrations = self.demonstrations
        indices = self.rng.integers(len(demonstrations), size=count)
        next_observations = (
            demonstrations.observations[np.minimum(indices + 1, len(demonstrations) - 1)]
            if demonstrations.next_observations is None
            else demonstrations.next_observations[indices]
        )
        dones = np.ones(count, bool) if demonstrations.dones is None else demonstrations.dones[indices]
        return (
            demonstrations.observations[indices],
            demonstrations.actions[indices].astype(np.int64),
            next_observations,
            dones,
        )

    def _concatenate_pending_steps(self) -> list[np.ndarray]:
        return [np.concatenate(field) for field in zip(*self._waiting, strict=True)]

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise ValueError(
                "a shared learner was copied into another process, where it would train separately; "
                "wrap the vector env instead of each env inside it"
            )


class GAILLearner(Learner):
    """D(s, a), with one output for each action."""

    FORMAT_KIND = "a GAIL model"

    def encode_steps(self, *steps: np.ndarray, log_prob: float | None = None) -> Batch:
        """Encode the observations. GAIL needs only these and the actions."""
        return Batch(self._encode_observations(steps[0]), steps[1])

    def compute_logits(self, batch: Batch) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
        network = self.network
        hidden = network.forward_hidden(batch.rows)

        def backward(gradient: np.ndarray) -> None:
            network.backward_hidden(batch.rows, hidden, network.backward_output(hidden, batch.actions, gradient))

        return network.forward_output(hidden, batch.actions), backward


class AIRLLearner(Learner):
    """The logit is g(s, a) + γ h(s′) − h(s) − log π(a | s), where h is the output after those of g."""

    FORMAT_KIND = "an AIRL model"
    extra_outputs = 1

    def __init__(self, env_info: EnvInfo, demonstrations: Demonstrations, settings: OnlineSettings) -> None:
        if demonstrations.dones is None:
            raise ValueError("AIRL needs the ends of episodes, but demonstrations.dones is None")
        super().__init__(env_info, demonstrations, settings)
        self.clone = Network(self.features.size, self.n_actions, self.rng)
        self.log_prob: LogProb | None = None

    def encode_steps(self, *steps: np.ndarray, log_prob: float | None = None) -> Batch:
        """Encode the steps, and compute log π of their actions unless it is given."""
        observations, actions, next_observations, terminated = steps
        rows = self._encode_observations(observations)
        if log_prob is not None:
            log_probs = np.full(len(rows), log_prob)
        elif self.log_prob is None:
            log_probs = self.clone.compute_log_probs(self.clone.forward_hidden(rows), actions)
        else:
            log_probs = np.asarray(self.log_prob(observations, actions), np.float64)
            if log_probs.shape != actions.shape or not (log_probs <= 1e-4).all():
                raise ValueError("log_prob must return one log probability for each action: at most 0, and not NaN")
        return AIRLBatch(
            rows,
            actions,
            self._encode_observations(next_observations),
            terminated,
            np.maximum(log_probs, LOG_PROB_FLOOR),
        )

    def compute_logits(self, batch: Batch) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
        assert isinstance(batch, AIRLBatch)
        network = self.network
        hidden, next_hidden = network.forward_hidden(batch.rows), network.forward_hidden(batch.next_rows)
        potential = np.full(len(hidden), self.n_actions)
        discount = self.settings.gamma * ~batch.terminated

        def backward(gradient: np.ndarray) -> None:
            hidden_gradient = network.backward_output(hidden, batch.actions, gradient)
            hidden_gradient += network.backward_output(hidden, potential, -gradient)
            network.backward_hidden(batch.rows, hidden, hidden_gradient)
            next_gradient = network.backward_output(next_hidden, potential, discount * gradient)
            network.backward_hidden(batch.next_rows, next_hidden, next_gradient)

        shaping = discount * network.forward_output(next_hidden, potential) - network.forward_output(hidden, potential)
        return network.forward_output(hidden, batch.actions) + shaping - batch.log_probs, backward

    def learn(self, *frames: np.ndarray) -> None:
        """Update the behaviour clone of the agent, then train the discriminator."""
        if self.log_prob is None:
            rows, actions = self._encode_observations(frames[0]), frames[1]
            self._reinitialize_dead_units(rows)
            for indices in self._split_minibatches(len(rows), epochs=1):
                self.clone.backward_classification(rows.take(indices, axis=0), actions[indices])
                self.clone.apply_gradient(CLONE_LEARNING_RATE)
        super().learn(*frames)

    def _reinitialize_dead_units(self, rows: np.ndarray) -> None:
        """Reinitialize dead ReLUs, which arise because the best clone of a random agent ignores the state."""
        is_active = self.clone.forward_hidden(rows).any(axis=0)
        if not is_active.all():  # A short round has too few states to show that a unit is dead.
            is_active |= self.clone.forward_hidden(
                self._encode_observations(self._sample_demonstrations(BATCH_SIZE)[0])
            ).any(axis=0)
            self.clone.reinitialize_units(np.flatnonzero(~is_active), self.rng)

    def get_network_arrays(self) -> dict[str, np.ndarray]:
        return super().get_network_arrays() | self.clone.get_state("clone")


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    # With tanh, tiny scores round to 0, so that no denormal number reaches a gradient.
    return 0.5 + 0.5 * np.tanh(0.5 * logits, dtype=np.float64)
