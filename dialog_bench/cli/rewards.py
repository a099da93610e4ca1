"""`dialog-bench fit-reward` and `dialog-bench score-reward`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import parse_assignments
from dialog_common import atomic_files

_FROZEN_REWARDS = ("OffGAN", "SeqAvg", "SeqPrd")
_DEFAULT_EPISODES = 1000
_HELD_OUT_SEED_OFFSET = 2**40  # score-reward must not record the episodes that fit-reward recorded

Env = Annotated[
    str | None,
    typer.Option(help="Any env with Discrete actions, or 'module:ID'. Default: that of --policy, or MultiWOZ-v0."),
]
Source = Annotated[
    str | None,
    typer.Option(
        "--demonstrations",
        help="A corpus, saved demonstrations, 'multiwoz:val' or 'multiwoz:test'. Default: recorded episodes.",
    ),
]
PolicyPath = Annotated[
    Path | None, typer.Option(help="Record this run directory, SB3 .zip or exported policy instead of the expert.")
]
Episodes = Annotated[int | None, typer.Option(min=1, help="The number of episodes to record. Default: 1,000.")]
RewardNames = Annotated[
    list[str] | None, typer.Option("--reward", help="OffGAN, SeqAvg or SeqPrd. Repeatable. Default: all three.")
]


def fit_rewards(
    out: Annotated[Path, typer.Argument(help="The directory for the models, which a reward takes as model=.")],
    env: Env = None,
    source: Source = None,
    policy: PolicyPath = None,
    episodes: Episodes = None,
    reward_names: RewardNames = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A fit setting: updates=500, action_levels=[[0,0,0],[0,1,1]]."),
    ] = None,
    env_options: options.EnvOptions = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit the models of OffGAN, SeqAvg and SeqPrd on demonstrations."""
    import torch

    from dialog_bench.training.interrupts import defer_interrupts

    if out.is_file():
        raise NotADirectoryError(f"OUT must be a directory for the models, but {out} is a file.")
    settings = {"seed": seed} | parse_assignments(assignments)
    if seed not in (0, settings["seed"]):
        raise ValueError(f"--set seed={settings['seed']} conflicts with --seed {seed}.")
    classes_by_path = {out / cls.get_file_name(): cls for cls in _get_reward_classes(reward_names)}
    for path in classes_by_path:
        atomic_files.check_output_path(path, overwrite)
    gym_env, env_config, demonstrations = _load_env_and_demonstrations(env, env_options, source, policy, episodes, seed)
    torch.set_num_threads(1)  # small networks are fastest, and deterministic, on one thread
    for path, reward_class in classes_by_path.items():
        print(f"Fitting {reward_class.__name__} for {env_config} on {len(demonstrations):,} steps...", flush=True)
        with defer_interrupts():  # a signal takes effect after the current model is saved
            reward_class.fit(gym_env, demonstrations, **settings).save(path, overwrite=overwrite)
            print(f"Wrote {path}.")
    print(f"Use it as {reward_class.__name__}(env, model={str(out)!r}). Next: dialog-bench score-reward --model {out}")


def score_rewards(
    env: Env = None,
    source: Source = None,
    model: Annotated[Path | None, typer.Option(help="A directory of fit-reward. Default: the shipped models.")] = None,
    policy: PolicyPath = None,
    episodes: Episodes = None,
    reward_names: RewardNames = None,
    negatives: Annotated[
        str, typer.Option(help="The source of wrong actions: other-domain, as in the paper, or same-domain.")
    ] = "other-domain",
    plot: Annotated[Path | None, typer.Option(help="Write histograms of the scores to this .png file.")] = None,
    as_json: options.AsJson = False,
    env_options: options.EnvOptions = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure frozen rewards as classifiers of demonstrated against wrong actions."""
    from dialog_bench.reporting import plots
    from dialog_bench.reporting.tables import Table
    from reward_wrappers.frozen.classification import score_pairs

    if plot is None:
        options.reject_unused_options("without --plot", overwrite=overwrite)
    elif plot.suffix.lower() != ".png":
        raise ValueError(f"--plot must end in .png, not {plot}.")
    else:
        atomic_files.check_output_path(plot, overwrite)
    reward_classes = _get_reward_classes(reward_names)
    if model and not reward_names:
        if model.is_file():
            raise ValueError(f"--model {model} is a file, so pass --reward too, or pass its directory.")
        reward_classes = [cls for cls in reward_classes if (model / cls.get_file_name()).exists()] or reward_classes
    gym_env, env_config, demonstrations = _load_env_and_demonstrations(
        env, env_options, source, policy, episodes, seed + _HELD_OUT_SEED_OFFSET
    )
    metrics, scores_by_reward = {}, {}
    for reward_class in reward_classes:
        name = reward_class.__name__
        scores_by_level = score_pairs(reward_class(gym_env, model=model), demonstrations, negatives, seed)
        scores_by_reward[name] = scores_by_level.pop("score")
        metrics[name] = scores_by_reward[name].compute_metrics()
        if name == "SeqPrd":
            metrics |= {f"{name}: {level}": scores.compute_metrics() for level, scores in scores_by_level.items()}
    pair_count = len(scores_by_reward[name][0])
    if as_json:
        context = {"env": env_config.env_id, "env_options": env_config.options}
        print(json.dumps(context | {"pairs": pair_count, "negatives": negatives, "rewards": metrics}, default=str))
    else:
        rows = [[name, *(f"{value:.3f}" for value in values.values())] for name, values in metrics.items()]
        print(f"{env_config}: {pair_count:,} pairs from {demonstrations.source}, and as many {negatives} negatives\n")
        print(Table(["Reward", "Accuracy", "Precision", "Recall", "F1", "AUC", "JS"], rows).to_markdown(), end="")
    if plot:
        figure = plots.plot_score_histograms(scores_by_reward, str(env_config))
        atomic_files.write_file(plot, plots.encode_png(figure, dpi=110), overwrite)


def _get_reward_classes(names: list[str] | None) -> list[Any]:
    from dialog_bench.config.names import get_reward_class, match_name

    return [get_reward_class(match_name("frozen reward", name, _FROZEN_REWARDS)) for name in names or _FROZEN_REWARDS]


def _load_env_and_demonstrations(
    env_id: str | None,
    env_assignments: list[str] | None,
    source: str | None,
    policy_path: Path | None,
    episodes: int | None,
    seed: int,
) -> tuple[Any, Any, Any]:
    """Return the env, its `EnvConfig`, and the demonstrations from `source`, the policy or the expert."""
    import gymnasium as gym

    import dialog_envs
    from dialog_bench import policy_loading
    from dialog_bench.config.input_files import resolve_corpus_path
    from reward_wrappers import Demonstrations

    def resolve_id(name: str) -> str:  # unlike other commands, these accept any Gymnasium env
        return next((known_id for known_id in dialog_envs.env_ids() if known_id.lower() == name.lower()), name)

    if source is not None:
        options.reject_unused_options("with --demonstrations", policy=policy_path, episodes=episodes)
    policy, env_options = None, parse_assignments(env_assignments)
    if policy_path:
        loaded = policy_loading.load_policy(policy_path)
        env_config, warnings = policy_loading.select_env(loaded, env_id, env_options, resolve_id)
        options.print_warnings(warnings)
        policy = loaded.policy
    else:
        env_config = policy_loading.EnvConfig(resolve_id(env_id or policy_loading.DEFAULT_ENV_ID), env_options)
    try:
        env = gym.make(env_config.env_id, **policy_loading.load_partner(env_config.options))
    except (gym.error.Error, ImportError) as error:
        raise ValueError(f"Cannot make the env {env_config.env_id!r}: {error}") from None
    if source is not None:
        return env, env_config, Demonstrations.read(env, resolve_corpus_path(source))
    return env, env_config, Demonstrations.record(env, policy, episodes=episodes or _DEFAULT_EPISODES, seed=seed)
