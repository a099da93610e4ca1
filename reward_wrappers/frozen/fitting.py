"""Fitting a frozen model on demonstrations."""

import dataclasses
from typing import Any

import numpy as np
import torch

from reward_wrappers.demonstrations import Demonstrations, DemonstrationsLike, resolve_demonstrations
from reward_wrappers.env_info import EnvInfo
from reward_wrappers.frozen.model import MULTI_LEVEL, FrozenModel
from reward_wrappers.frozen.settings import FitSettings
from reward_wrappers.frozen.training import Trainer


def fit_model(
    kind: str, env_info: EnvInfo, source: DemonstrationsLike, action_levels: Any, options: dict[str, Any]
) -> FrozenModel:
    """Implement `FrozenReward.fit`."""
    settings = FitSettings(**options)
    if env_info.n_actions < 2:
        raise ValueError(f"{env_info} has one action, so there are no negative examples")
    levels = env_info.resolve_action_levels(action_levels)
    uses_task_levels = env_info.descriptor is not None and action_levels is None
    names = list(env_info.descriptor.level_names) if uses_task_levels else ["domain", "act", "slot"]
    if kind != MULTI_LEVEL:
        levels, names = np.arange(env_info.n_actions)[:, None], ["score"]
    demonstrations = resolve_demonstrations(env_info, source)
    held_out = select_held_out_steps(demonstrations, settings)
    with torch.inference_mode(False), torch.enable_grad(), torch.device("cpu"):
        trainer = Trainer(
            env_info.features(demonstrations.observations),
            env_info.check_actions(demonstrations.actions),
            held_out,
            levels,
            settings,
        )
        trainer.run()
    about = {
        "env": env_info.get_signature(),
        "level_names": names,
        "action_levels": env_info.resolve_action_levels(action_levels).tolist(),
        "demonstrations": demonstrations.source,
        "steps": len(demonstrations),
        "held_out_steps": int(held_out.sum()),
        "settings": dataclasses.asdict(settings) | {"updates": trainer.updates},
    }
    (encoder, discriminator), familiar = trainer.export(), np.asarray(trainer.rows.any(axis=0))
    if env_info.descriptor is not None and env_info.descriptor.ignores_unseen_features:
        encoder[:-1][~familiar], familiar = 0, np.ones_like(familiar)  # Those weights have their initial values.
    return FrozenModel(kind, encoder, discriminator, familiar, about)


def select_held_out_steps(demonstrations: Demonstrations, settings: FitSettings) -> np.ndarray:
    """Return a mask of the steps that are excluded from training: whole episodes, unless there is only one."""
    if len(demonstrations) < 2:
        raise ValueError(f"fitting needs at least two steps, but demonstrations has {len(demonstrations)}")
    episodes = demonstrations.compute_episode_indices()
    if episodes[-1] == 0:
        episodes = np.arange(len(demonstrations))
    count = int(episodes[-1]) + 1
    held_out_count = min(max(round(settings.held_out * count), 1), count - 1)
    return np.asarray(np.random.default_rng(settings.seed).permutation(count)[episodes] < held_out_count)
