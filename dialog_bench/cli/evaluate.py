"""`dialog-bench evaluate`."""

import dataclasses
import json
from typing import Annotated

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import parse_assignments


def evaluate_policy(
    policy_name: Annotated[str, typer.Argument(metavar="POLICY", help=options.POLICY_HELP)],
    env: options.PolicyEnv = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="The number of dialogs. Default: 1,000, or one per goal of --goals.")
    ] = None,
    goals: Annotated[
        str | None, typer.Option(help="Use the goals of a corpus: a path, 'multiwoz:test' or 'multiwoz:val'.")
    ] = None,
    seed: options.Seed = 0,
    env_options: options.EnvOptions = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure a policy on the task reward, with 95% intervals."""
    import dialog_envs
    from dialog_bench import policy_loading
    from dialog_bench.config.input_files import resolve_corpus_path
    from dialog_envs.registry import make_task

    policy, env_config, warnings = policy_loading.select_policy(policy_name, env, parse_assignments(env_options), seed)
    env_id, task_options = env_config.env_id, policy_loading.load_partner(env_config.options)
    make_task(env_id, **task_options)  # rejects a key that `evaluate` would take as its own parameter
    goals_path = None if goals is None else resolve_corpus_path(goals)
    result = dialog_envs.evaluate(policy, env_id, episodes, seed, goals=goals_path, **task_options)
    if as_json:
        context = {"env": env_id, "env_options": env_config.options, "goals": goals, "seed": seed, "warnings": warnings}
        print(json.dumps(context | dataclasses.asdict(result), default=str))
    else:
        options.print_warnings(warnings)
        print(f"{env_config}{f', on the goals of {goals}' if goals else ''}: {result}")
