"""The single place where a preset and its overrides become a validated `RunSpec`."""

from collections.abc import Mapping, Sequence
from typing import Any

from dialog_bench import algorithms, policy_loading, presets
from dialog_bench.config.assignments import flatten_table, merge_tables
from dialog_bench.config.names import get_reward_class, match_name, resolve_env_id
from dialog_bench.config.spec import FIELD_NAMES, RunSpec, parse_spec
from dialog_common import validation
from dialog_envs.registry import make_task
from reward_wrappers import OnlineReward

_CONDITIONAL_FIELDS = {  # the runs that read each field
    "demonstrations": "a warm start, or by AIRL or GAIL without their own model or demonstrations option",
    "cloning_epochs": "warm_start='cloning'",
    "reward_options.weight": "a learned reward",
    "reward_options.form": "a learned reward",
}


def resolve_spec(env: str, algorithm: str = "PPO", reward: str = "Vanilla", seed: int = 0, **overrides: Any) -> RunSpec:
    """Return the validated spec of a preset.

    :param env: an env ID, or `module:ID`.
    :param algorithm: the name of a preset.
    :param reward: the name of a reward wrapper.
    :param seed: the seed of the run.
    :param overrides: fields of `RunSpec`. Any other key is a setting of the algorithm.
    """
    env, reward_class = resolve_env_id(env), get_reward_class(reward)
    if str(algorithm).upper() == "HER":
        raise ValueError("HER does not apply: it relabels goals in the observation, and a dialog's goal is hidden.")
    preset = match_name("algorithm", algorithm, presets.list_presets(env))
    settings = {key: overrides.pop(key) for key in list(overrides) if key not in FIELD_NAMES}
    values = merge_tables(presets.get_preset(env, preset), overrides)
    values = merge_tables(values, {"settings": settings} if settings else {})
    spec = parse_spec(values | {"env": env, "preset": preset, "reward": reward_class.__name__, "seed": seed})
    for name in spec.reward_options:
        validation.one_of(f"option of {spec.reward}", name, reward_class.list_option_names())
    algorithms.check_settings(spec)
    make_task(spec.env, **policy_loading.load_partner(spec.env_options))  # validates the env options
    return spec


def _is_field_used(name: str, spec: RunSpec) -> bool:
    if name == "demonstrations":
        has_own_source = bool(spec.reward_options.keys() & {"model", "demonstrations"})
        return bool(spec.warm_start) or (issubclass(get_reward_class(spec.reward), OnlineReward) and not has_own_source)
    return spec.warm_start == "cloning" if name == "cloning_epochs" else spec.reward != "Vanilla"


def check_overrides_are_used(overrides: Mapping[str, Any], specs: Sequence[RunSpec]) -> None:
    """Raise if `overrides` sets a field that none of the runs in `specs` reads."""
    for name, value in flatten_table(overrides).items():
        if name in _CONDITIONAL_FIELDS and value is not None and not any(_is_field_used(name, spec) for spec in specs):
            run_names = ", ".join(dict.fromkeys(f"{spec.preset} with {spec.reward}" for spec in specs))
            raise ValueError(
                f"{name}={value!r} has no effect on {run_names}. It is read only by {_CONDITIONAL_FIELDS[name]}."
            )
