"""The base class of every reward, and the reward that adds nothing."""

import inspect
import os
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from dialog_common.wrapper_chain import EnvKind, get_env_kind
from reward_wrappers.adapters.gym_adapters import SingleAdapter, VectorAdapter
from reward_wrappers.env_info import EnvInfo
from reward_wrappers.payment import Payment
from reward_wrappers.transitions import Transitions

if TYPE_CHECKING:
    # The adapter class is selected at run time, so type checkers must accept all three.
    _Wrapper = Any
else:
    _Wrapper = object


class Reward(_Wrapper):
    """Adds a score to an env's reward. A subclass only has to implement `score`.

    Each step returns `scale * (task_weight * task reward + weight * form(score))`, and reports the task reward and
    `weight * form(score)` as `info["task_reward"]` and `info["learned_reward"]`. The four options can be changed
    later through `payment`, as in `env.payment.weight = 0.5`.

    :param env: a `gymnasium.Env`, a Gymnasium `VectorEnv` or an SB3 `VecEnv` with Discrete actions. The result is a
        wrapper of the same kind.
    :param weight: the weight of the score. By default the task's, or else 1.
    :param task_weight: the weight of the env's own reward; 0 gives pure imitation.
    :param form: `"sum"` is the score R itself, `"contrast"` is 4R − 3, `"log"` is log R down to −16, and `"logit"`
        is the log odds, clipped to ±8 and divided by 16. By default, the reward's `default_form`. The schema-driven
        tasks make `"sum"` the default of every shipped reward.
    :param scale: multiplies the whole reward, for algorithms that need small values.
    """

    default_form = "sum"
    _accepts_task_form = False  # A task chooses its form for the shipped rewards, whose scores it knows.
    _read_only_names: frozenset[str] = frozenset()  # set after construction
    _read_only_attributes = frozenset({"payment"})

    def __new__(cls, env: Any, *_: Any, **options: Any) -> Any:
        wrapper = _allocate_wrapper(vars(cls).get("_reward_class", cls), get_env_kind(env))
        # Gymnasium rebuilds the wrapper from these through `env.spec`, whose JSON form rejects a `Path`.
        wrapper._saved_kwargs = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in options.items()
        }
        return wrapper

    def __init__(
        self,
        env: Any,
        *,
        weight: float | None = None,
        task_weight: float = 1.0,
        form: str | None = None,
        scale: float = 1.0,
    ) -> None:
        self.env_info = EnvInfo(env)
        self.env_info.check_wrapper_order()
        weight = self.env_info.default_weight if weight is None else weight
        if form is None:
            form = (self._accepts_task_form and self.env_info.default_form) or self.default_form
        self.payment = Payment(weight, task_weight, form, scale)
        super().__init__(env)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._read_only_names:
            is_shaping_option = name in Payment.__dataclass_fields__
            hint = f"assign to env.payment.{name}" if is_shaping_option else "make a new wrapper"
            raise AttributeError(f"assigning {name}={value!r:.60} to a reward would have no effect; {hint} instead")
        super().__setattr__(name, value)

    @classmethod
    def list_option_names(cls) -> list[str]:
        """Return the names of this reward's keyword options."""
        constructors = [
            vars(base)["__init__"] for base in cls.__mro__ if issubclass(base, Reward) and "__init__" in vars(base)
        ]
        parameters = [parameter for init in constructors for parameter in inspect.signature(init).parameters.values()]
        keyword_kinds = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
        names = [parameter.name for parameter in parameters if parameter.kind in keyword_kinds]
        return [name for name in dict.fromkeys(names) if name not in ("self", "env")]

    def __reduce__(self) -> tuple[Any, ...]:
        return _allocate_wrapper, (self._reward_class, self._env_kind), vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def score(self, steps: Transitions) -> np.ndarray:
        """Return one score for each step, usually between 0 and 1.

        :param steps: a batch of steps.
        """
        raise NotImplementedError(f"{type(self).__name__} must define score(self, steps)")

    def compute_learned_reward(self, steps: Transitions) -> np.ndarray:
        """Return `weight * form(score)`. The wrapper calls this once for each batch of steps.

        :param steps: a batch of steps.
        """
        scores = np.asarray(self.score(steps), dtype=np.float64)
        if scores.shape != steps.actions.shape:
            raise ValueError(
                f"{type(self).__name__}.score must return one number for each step, so the "
                f"shape {steps.actions.shape}, not {scores.shape}"
            )
        return self.payment.shape_scores(scores)

    def on_reset(self, envs: np.ndarray) -> None:
        """Handle a call of `reset`, which can interrupt an episode.

        :param envs: the indices of the envs that were reset.
        """


class Vanilla(Reward):
    """The task reward alone, with the same `info` keys and options as the learned rewards."""

    def compute_learned_reward(self, steps: Transitions) -> np.ndarray:
        return np.zeros(len(steps.actions))


def _allocate_wrapper(reward_class: Any, kind: EnvKind) -> Any:
    return object.__new__(_create_wrapper_class(reward_class, kind))


@cache
def _create_wrapper_class(reward_class: Any, kind: EnvKind) -> type:
    """Combine a reward with the adapter for one kind of env."""
    adapter: type = VectorAdapter if kind == "vector" else SingleAdapter
    if kind == "sb3":
        from reward_wrappers.adapters.sb3_adapter import SB3Adapter as adapter  # Imports torch.

    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        reward_class.__init__(self, *args, **kwargs)
        # An option that the constructor stored under its own name stays assignable.
        unstored_options = set(reward_class.list_option_names()) - vars(self).keys()
        self._read_only_names = frozenset([*unstored_options, *self._read_only_attributes])

    namespace = {
        "__module__": reward_class.__module__,
        "__doc__": reward_class.__doc__,
        "__init__": initialize,
        "_reward_class": reward_class,
        "_env_kind": kind,
    }
    return type(reward_class.__name__, (reward_class, adapter), namespace)
