"""Loading a policy from a name or a path, together with the env that it was trained on."""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import dialog_envs
from dialog_bench import runs
from dialog_bench.config import input_files
from dialog_bench.config.assignments import format_assignments
from dialog_bench.config.names import resolve_env_id
from dialog_common import tensor_files
from dialog_common.atomic_files import expand_path
from dialog_envs.core.policies import Policy

DEFAULT_ENV_ID = "MultiWOZ-v0"
MAX_MODEL_BYTES = 2**30
_ENV_ATTRIBUTE = "dialog_bench_env"  # SB3 stores a model's attributes in its file, and restores them
_ALGORITHM_BY_POLICY_MODULE = {  # SB3's files do not name their algorithm
    "stable_baselines3.common.policies": "PPO",  # A2C and TRPO share its policy
    "stable_baselines3.dqn.policies": "DQN",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
    "sb3_contrib.common.maskable.policies": "MaskablePPO",
    "sb3_contrib.common.recurrent.policies": "RecurrentPPO",
    "sb3_contrib.qrdqn.policies": "QRDQN",
    "sb3_contrib.ars.policies": "ARS",
    "sb3_contrib.tqc.policies": "TQC",
    "sb3_contrib.crossq.policies": "CrossQ",
}


class EnvConfig(NamedTuple):
    """An env ID and its JSON-compatible options."""

    env_id: str
    options: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.env_id} ({format_assignments(self.options)})" if self.options else self.env_id


class LoadedPolicy(NamedTuple):
    """A policy, the env that its file records, if any, and warnings to show with its results."""

    policy: Policy
    training_env: EnvConfig | None = None
    warnings: tuple[str, ...] = ()


def save_model(model: Any, path: Path, env: EnvConfig, exclude: list[str] | None = None) -> None:
    """Write an SB3 `.zip` that records its training env. `exclude` lists attributes to omit."""
    setattr(model, _ENV_ATTRIBUTE, env._asdict())
    model.save(path, exclude=exclude)


def load_policy(path: Path) -> LoadedPolicy:
    """Load a run directory, a run's weights file, an SB3 `.zip` or an exported `.safetensors` file."""
    if not path.exists():
        raise FileNotFoundError(f"The policy {path} does not exist. Pass a run directory or a model file.")
    if path.is_dir():
        return _load_run(path)
    if path.suffix.lower() != ".safetensors":
        return _load_zip(path)
    with tensor_files.read_tensors(path, "an exported policy", MAX_MODEL_BYTES) as (_, metadata):
        has_header = bool(metadata)
    if has_header:
        policy = dialog_envs.ExportedPolicy.load(path)
        return LoadedPolicy(policy, EnvConfig(policy.env_id, dict(policy.env_options)) if policy.env_id else None)
    if path.name in runs.list_run_files(path.parent):
        return _load_run(path.parent)
    raise ValueError(f"{path} holds weights, but is not an exported policy. Pass the directory of its run.")


def _load_run(directory: Path) -> LoadedPolicy:
    run, warnings = runs.read_run(directory, allow_interrupted=True), []
    env, model = EnvConfig(resolve_env_id(run.spec.env), run.spec.env_options), runs.load_model(directory)
    if runs.is_interrupted(directory):
        warnings.append(f"{directory} was interrupted after {run.final['frames']:,} of {run.spec.frames:,} frames.")
    checksums = input_files.compute_input_checksums(run.spec)
    for key, checksum in run.inputs.items():
        if key.startswith(("env_options.", "task source")) and checksums.get(key) != checksum:
            warnings.append(f"The content of {key} has changed since {directory} was trained.")
    return LoadedPolicy(model, env, tuple(warnings))


def _load_zip(path: Path) -> LoadedPolicy:
    from dialog_bench.algorithms import ALGORITHMS

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise ValueError(f"its uncompressed size is over the limit of {MAX_MODEL_BYTES >> 20:,} MiB")
            if damaged_member := archive.testzip():  # SB3 reads the weights without verifying their CRC.
                raise ValueError(f"its member {damaged_member} is damaged")
            attributes = json.loads(archive.read("data"))
        model = ALGORITHMS[_ALGORITHM_BY_POLICY_MODULE[attributes["policy_class"]["__module__"]]].load(
            path, device="cpu"
        )
        if _ENV_ATTRIBUTE not in attributes:
            return LoadedPolicy(model)
        env_id, options = EnvConfig(**attributes[_ENV_ATTRIBUTE])
        # A jointly trained model names its partner relative to its own directory.
        options = input_files.resolve_paths({"env_options": options}, path.parent)["env_options"]
        warnings = (f"{path} is from an interrupted training.",) if runs.is_interrupted(path.parent) else ()
        return LoadedPolicy(model, EnvConfig(env_id, options), warnings)
    except Exception as error:  # decompression and unpickling can raise any exception
        raise ValueError(
            f"{path} is not a model saved by Stable-Baselines3 with one of its own policies ({error!r:.200})."
        ) from None


def load_partner(env_options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `env_options`, with a `partner` that is the path of a run or model replaced by that policy."""
    partner = env_options.get("partner")
    if not isinstance(partner, str):
        return dict(env_options)
    is_name = partner.replace("-", "_").isidentifier() and not input_files.list_input_files(Path(partner))
    return dict(env_options) if is_name else {**env_options, "partner": load_policy(expand_path(partner)).policy}


def select_env(
    loaded: LoadedPolicy,
    env_id: str | None,
    env_options: Mapping[str, Any],
    resolve_id: Callable[[str], str] = resolve_env_id,
) -> tuple[EnvConfig, list[str]]:
    """Return the env to run a policy on, and warnings. `env_id` and `env_options` override the training env."""
    training_env, warnings = loaded.training_env, list(loaded.warnings)
    if training_env is None:
        if env_id is None:
            raise ValueError(
                "The policy file records no env. Pass --env, and -o for each option that it was trained with."
            )
        return EnvConfig(resolve_id(env_id), dict(env_options)), warnings
    env_id = resolve_id(env_id or training_env.env_id)
    is_same_id = env_id.rpartition(":")[2] == training_env.env_id.rpartition(":")[2]
    env = EnvConfig(env_id, {**(training_env.options if is_same_id else {}), **env_options})
    if not is_same_id or env.options != training_env.options:
        warnings.append(f"The policy was trained on {training_env}, and runs on {env}.")
    return env, warnings


def select_policy(
    name: str, env_id: str | None, env_options: Mapping[str, Any], seed: int | None
) -> tuple[Policy, EnvConfig, list[str]]:
    """Return the policy `name` ("expert", "random" or a path), the env to run it on, and warnings."""
    if name.lower() not in ("expert", "random"):
        loaded = load_policy(expand_path(name))
        return loaded.policy, *select_env(loaded, env_id, env_options)
    env, options = EnvConfig(resolve_env_id(env_id or DEFAULT_ENV_ID), dict(env_options)), load_partner(env_options)
    if name.lower() == "expert":
        return dialog_envs.expert(env.env_id, **options), env, []
    return dialog_envs.random_policy(env.env_id, seed, **options), env, []
