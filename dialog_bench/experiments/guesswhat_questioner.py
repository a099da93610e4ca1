"""The paper's questioner: a network that selects questions, trained by behaviour cloning and REINFORCE."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from dialog_envs.core.policies import HandWritten, Policy
from dialog_envs.core.state import Array
from dialog_envs.guesswhat import Detector
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import N_QUESTIONS

ENV_ID = "GuessWhatNonCoop-v0"
DIALOGS_PER_UPDATE = 512
_HIDDEN_SIZE, _CLONING_UPDATES, _CLONING_BATCH_SIZE = 64, 500, 512
_CLONING_LEARNING_RATE, _REINFORCE_LEARNING_RATE = 0.01, 0.005
_RANDOM_QUESTION_PROBABILITY = 0.1


def _sample_categorical(weights: Array, generator: np.random.Generator) -> Array:
    cumulative = torch.from_numpy(weights).cumsum(dim=1).numpy()  # several times as fast as NumPy's
    return (cumulative[:, :-1] <= generator.random((len(cumulative), 1), np.float32) * cumulative[:, -1:]).sum(axis=1)


class DemonstrationPolicy(HandWritten):
    """Simulates human questioners: it samples a question by its information gain, or uniformly 10% of the time."""

    observation_size = layout.N_FEATURES

    def __init__(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def choose(self, observations: Array) -> Array:
        gains = np.sqrt(np.sqrt(observations[:, layout.GAIN :]))
        probabilities = gains / np.maximum(gains.sum(axis=1, keepdims=True), 1e-9)
        return _sample_categorical(
            (1 - _RANDOM_QUESTION_PROBABILITY) * probabilities + _RANDOM_QUESTION_PROBABILITY / N_QUESTIONS,
            self._generator,
        )


class Questioner(HandWritten):
    """A stochastic policy network. Its outputs are the question logits and a baseline for the return."""

    observation_size = layout.N_FEATURES

    def __init__(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)
        shapes = [
            (layout.N_FEATURES, _HIDDEN_SIZE),
            (_HIDDEN_SIZE,),
            (_HIDDEN_SIZE, N_QUESTIONS + 1),
            (N_QUESTIONS + 1,),
        ]
        self._weights = [
            torch.tensor(self._generator.normal(0, 0.05, shape), dtype=torch.float32, requires_grad=True)
            for shape in shapes
        ]

    def _run_network(self, observations: Array) -> tuple[torch.Tensor, torch.Tensor]:
        hidden_weights, hidden_bias, output_weights, output_bias = self._weights
        outputs = torch.addmm(
            output_bias, torch.addmm(hidden_bias, torch.from_numpy(observations), hidden_weights).relu(), output_weights
        )
        return outputs[:, :-1], outputs[:, -1]

    def choose(self, observations: Array) -> Array:
        with torch.no_grad():
            return _sample_categorical(self._run_network(observations)[0].softmax(dim=1).numpy(), self._generator)

    def clone_behaviour(self, observations: Array, questions: Array) -> None:
        """Fit the network to the demonstrated `questions`."""
        optimizer = torch.optim.Adam(self._weights, _CLONING_LEARNING_RATE, fused=True)
        for indices in self._generator.integers(len(questions), size=(_CLONING_UPDATES, _CLONING_BATCH_SIZE)):
            logits, _ = self._run_network(observations[indices])
            _step_optimizer(optimizer, torch.nn.functional.cross_entropy(logits, torch.from_numpy(questions[indices])))

    def fine_tune(self, detector: Detector, updates: int, seed: int, env_options: dict[str, Any]) -> Questioner:
        """Return a copy trained by REINFORCE on the objective in `env_options`. `detector` trains on its dialogs."""
        questioner = copy.deepcopy(self)
        optimizer = torch.optim.Adam(questioner._weights, _REINFORCE_LEARNING_RATE, fused=True)
        detector_trainer = DetectorTrainer(detector, seed, env_options)
        for _ in range(updates):
            observations, questions, returns = detector_trainer.train_on_batch(questioner)
            logits, baselines = questioner._run_network(observations)
            advantages = torch.from_numpy(returns) - baselines
            negative_log_probs = torch.nn.functional.cross_entropy(
                logits, torch.from_numpy(questions), reduction="none"
            )
            _step_optimizer(optimizer, (negative_log_probs * advantages.detach() + 0.5 * advantages**2).mean())
        return questioner


class DetectorTrainer:
    """Simulates batches of dialogs, and trains the detector on each batch."""

    def __init__(self, detector: Detector, seed: int, env_options: dict[str, Any]) -> None:
        self._detector = detector
        self._envs = gym.make_vec(ENV_ID, DIALOGS_PER_UPDATE, ask_only=True, detector=detector, **env_options)
        self._envs.reset(seed=seed)

    def train_on_batch(self, policy: Policy) -> tuple[Array, Array, Array]:
        """Run one batch with `policy`. Return each step's observation, question and dialog reward."""
        observations, questions, all_terminated = [self._envs.reset()[0]], [], False
        while not all_terminated:
            questions.append(policy.predict(observations[-1])[0])
            observation, rewards, terminated, _, info = self._envs.step(questions[-1])
            observations.append(observation)
            all_terminated = terminated.all()
        self._detector.learn(observations.pop(), info["non_cooperative"])
        return np.concatenate(observations), np.concatenate(questions), np.tile(rewards, len(questions)).astype("f4")


def _step_optimizer(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
