"""The two online rewards."""

import os
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from dialog_common.atomic_files import PathLike
from dialog_common.validation import check_boolean, one_of
from reward_wrappers.demonstrations import DemonstrationsLike, resolve_demonstrations
from reward_wrappers.kernels.compiling import compiled
from reward_wrappers.online.learner import AIRLLearner, GAILLearner, Learner, LogProb, OnlineSettings
from reward_wrappers.online.sharing import count_sibling_envs
from reward_wrappers.payment import Payment
from reward_wrappers.reward import Reward
from reward_wrappers.transitions import Transitions

_SEPARATE_LEARNERS = (
    "each env of this vector env has a separate learner, which receives only that env's frames; "
    "wrap the vector env instead, as in {0}(envs)"
)


@dataclass(eq=False)
class Rescorer:
    """Computes learned rewards with the current learner. It holds no env, so SB3 can pickle it with a model."""

    learner: Learner
    payment: Payment
    center: bool
    batches_paid: int = 0  # lets a replay buffer detect that it holds a copy which no wrapper updates
    _measured_scores: np.ndarray | None = None
    _measured_terms: tuple[float, str] | None = None
    _mean: float = 0.0

    def __call__(self, *steps: np.ndarray) -> np.ndarray:
        """Return the learned rewards.

        :param steps: observations, actions, next observations and terminations.
        """
        return self.payment.shape_scores(self.learner.score(*steps)) - self._get_baseline()

    def _get_baseline(self) -> float:
        if not self.center:
            return 0.0
        scores, terms = self.learner.recent_scores, (self.payment.weight, self.payment.form)
        if self._measured_scores is not scores or self._measured_terms != terms:
            self._measured_scores, self._measured_terms = scores, terms
            self._mean = float(self.payment.shape_scores(scores).mean())
        return self._mean


class OnlineReward(Reward):
    """A reward whose discriminator trains on the steps that pass through the wrapper.

    Wrap a vector env as a whole, so that one learner receives all its steps.

    :param env: the env to wrap.
    :param demonstrations: a `Demonstrations`, a dict of its arrays, a saved file or a corpus. By default, episodes of
        the task's expert.
    :param model: a file from `save` to resume from, or another wrapper's `model` to share.
    :param center: subtract the mean learned reward of the agent's recent steps, so that the length of an episode
        has no effect on its return.
    :param options: the fields of `OnlineSettings`, and the options of `Reward`.
    """

    learner_class: ClassVar[type[Learner]]
    default_form = "logit"
    _accepts_task_form = True
    _read_only_attributes = frozenset({"payment", "model", "rescorer"})

    def __init__(
        self,
        env: Any,
        *,
        demonstrations: DemonstrationsLike = None,
        model: Learner | PathLike | None = None,
        center: bool = True,
        **options: Any,
    ) -> None:
        settings = {name: options.pop(name) for name in OnlineSettings.__dataclass_fields__ if name in options}
        check_boolean("center", center)
        super().__init__(env, **options)
        self._is_shared = isinstance(model, Learner)
        if model is None:
            validated = OnlineSettings(**settings)
            model = self.learner_class(self.env_info, resolve_demonstrations(self.env_info, demonstrations), validated)
            model.pretrain()
        elif settings or demonstrations is not None:
            unused = ", ".join(settings) or "demonstrations"
            raise ValueError(f"a model includes its demonstrations and settings, so omit {unused}")
        elif isinstance(model, self.learner_class):
            self.env_info.check_signature(model.env_signature)
            model.mark_shared()
        elif isinstance(model, str | os.PathLike):
            model = self.learner_class.load(model, self.env_info)
        else:
            raise TypeError(f"model must be a path or {self.learner_class.FORMAT_KIND}, not {type(model).__name__}")
        self.model = model
        self.frozen = False
        self.rescorer = Rescorer(model, self.payment, center)
        self._sibling_count = count_sibling_envs()
        self._initial_step_count: int | None = model.training_step_count
        self._has_trained = False

    @classmethod
    def list_option_names(cls) -> list[str]:
        return [*super().list_option_names(), *OnlineSettings.__dataclass_fields__]

    def freeze(self) -> Self:
        """Stop this wrapper's steps from training the learner, as for evaluation. Returns the wrapper."""
        self.frozen = True
        return self

    def unfreeze(self) -> Self:
        """Let this wrapper's steps train the learner. Returns the wrapper."""
        self.frozen, self._initial_step_count = False, None
        return self

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the learner to a `.safetensors` file. SB3's `model.save` does not include it.

        :param path: the output file.
        :param overwrite: whether an existing file may be replaced.
        """
        self.model.save(path, overwrite=overwrite)

    def load(self, path: PathLike) -> Self:
        """Restore a saved learner in place, for every wrapper that shares it. Returns the wrapper.

        :param path: a file from `save`.
        """
        self.model.restore(self.learner_class.load(path, self.env_info))
        return self

    def rescoring(self) -> dict[str, Any]:
        """Return keyword arguments that give an off-policy SB3 model a replay buffer with current rewards."""
        from reward_wrappers.online.replay import RescoringReplayBuffer  # Imports torch.

        return {
            "replay_buffer_class": RescoringReplayBuffer,
            "replay_buffer_kwargs": {"rescorer": self.rescorer},
            "n_steps": 1,  # With a custom buffer, SB3 would ignore any other value.
        }

    def score(self, steps: Transitions) -> np.ndarray:
        """Return the probability that each step is a demonstrated one.

        :param steps: a batch of steps.
        """
        return self.model.score(*steps[:4])

    def compute_learned_reward(self, steps: Transitions) -> np.ndarray:
        learned_rewards = self.rescorer(*steps[:4])
        self.rescorer.batches_paid += 1
        if not self.frozen:
            if self._has_trained:
                self.model.training_step_count += 1
            else:
                self._check_first_training_step()
            if self._has_trained:
                self.model.observe(steps)
        return learned_rewards

    def _check_first_training_step(self) -> None:
        name = type(self).__name__
        if not self._is_shared and self._sibling_count is None:  # A worker cannot know whether it is the only one.
            warnings.warn(_SEPARATE_LEARNERS.format(name), stacklevel=4)
        elif not self._is_shared and self._sibling_count != 1:
            raise ValueError(_SEPARATE_LEARNERS.format(name))
        elif self._is_shared and self._initial_step_count not in (None, self.model.training_step_count):
            warnings.warn(
                f"this {name} wrapper was idle while another one trained their shared learner, as an evaluation env "
                "is, so it is now frozen; call freeze() to confirm this, or unfreeze() to train on its steps",
                stacklevel=4,
            )
            self.frozen = True
            return
        self._has_trained = True


class GAIL(OnlineReward):
    """Generative adversarial imitation learning (Ho and Ermon 2016).

    :param env: the env to wrap.
    :param pay: `"turn"` rewards each step immediately. `"dialog"` gives the mean over an episode's steps at its end,
        and 0 before.
    :param options: as for `OnlineReward`.
    """

    learner_class = GAILLearner
    _read_only_attributes = OnlineReward._read_only_attributes | {"pay"}

    def __init__(self, env: Any, *, pay: str = "turn", **options: Any) -> None:
        one_of("pay", pay, ("turn", "dialog"))
        if "gamma" in options:
            raise ValueError(f"gamma={options['gamma']!r} has no effect on GAIL; it is an option of AIRL")
        super().__init__(env, **options)
        self.pay = pay
        self._reward_sums, self._step_counts = np.zeros(self.env_info.n_envs), np.zeros(self.env_info.n_envs)

    def compute_learned_reward(self, steps: Transitions) -> np.ndarray:
        learned_rewards = super().compute_learned_reward(steps)
        if self.pay == "turn":
            return learned_rewards
        return _average_over_episodes(learned_rewards, steps.dones, steps.envs, self._reward_sums, self._step_counts)

    def on_reset(self, envs: np.ndarray) -> None:
        self._reward_sums[envs] = self._step_counts[envs] = 0

    def rescoring(self) -> dict[str, Any]:
        if self.pay == "dialog":
            raise ValueError("a replay buffer samples single steps, so rescoring needs pay='turn', not pay='dialog'")
        return super().rescoring()


@compiled
def _average_over_episodes(
    rewards: np.ndarray, dones: np.ndarray, env_indices: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Accumulate rows in order, so that a batch can hold consecutive steps and episodes of one env."""
    means = np.zeros(len(rewards))
    if not len(rewards) == len(dones) == len(env_indices):
        raise ValueError("steps.dones and steps.envs must have one entry for each step")
    for row, env_index in enumerate(env_indices):
        if not 0 <= env_index < len(sums):
            raise ValueError("steps.envs has an index outside the wrapper's envs")
        sums[env_index] += rewards[row]
        counts[env_index] += 1
        if dones[row]:
            means[row] = sums[env_index] / counts[env_index]
            sums[env_index] = counts[env_index] = 0
    return means


class AIRL(OnlineReward):
    """Adversarial inverse reinforcement learning (Fu et al. 2018; for dialog, Takanobu et al. 2019).

    :param env: the env to wrap.
    :param log_prob: maps a batch of observations and a batch of actions to the agent's log π(a | s). By default, a
        small behaviour clone of the agent's recent actions estimates it.
    :param options: as for `OnlineReward`.
    """

    learner_class = AIRLLearner
    model: AIRLLearner

    def __init__(self, env: Any, *, log_prob: LogProb | None = None, **options: Any) -> None:
        if log_prob is not None and not callable(log_prob):
            raise TypeError(f"log_prob must be callable, not {log_prob!r}")
        super().__init__(env, **options)
        if log_prob is not None:
            self.model.log_prob = log_prob
