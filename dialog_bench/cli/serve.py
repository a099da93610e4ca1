"""`dialog-bench serve`."""

import sys
from typing import Annotated

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import parse_assignments

_SERVING_OPTIONS = {"domains", "slot_count", "user", "correction_rate"}  # The last two select the expert.


def serve_policy(
    policy_name: Annotated[str, typer.Argument(metavar="POLICY", help=options.POLICY_HELP)],
    env: options.PolicyEnv = None,
    env_options: options.EnvOptions = None,
) -> None:
    """Serve a MultiWOZ or schema-driven policy as JSON Lines on standard input and output."""
    from dialog_bench import policy_loading
    from dialog_envs import serving

    assignments = parse_assignments(env_options)
    with serving.reserve_standard_output() as output_stream:
        policy, env_config, warnings = policy_loading.select_policy(policy_name, env, assignments, None)
        options.print_warnings(warnings)
        if unused_names := assignments.keys() - _SERVING_OPTIONS:
            raise ValueError(f"-o {min(unused_names)} has no effect on serving, which has no simulated user.")
        manager_factory = serving.get_manager_factory(env_config.env_id, **env_config.options)
        serving.serve_policy(policy, sys.stdin.buffer, output_stream, manager_factory=manager_factory)
