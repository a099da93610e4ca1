"""`dialog-bench play`: dialogs in the terminal, with actions from the user or from a policy."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import parse_assignments

_HELP = (
    "Type an action's number or name, or words to search for. 'list' shows all, 'hint' asks the expert, 'quit' ends."
)
_MAX_ACTIONS_LISTED_BY_DEFAULT = 12


def play_dialogs(
    policy_name: Annotated[
        str | None, typer.Argument(metavar="[POLICY]", help=f"Watch this policy instead. {options.POLICY_HELP}")
    ] = None,
    env: options.PolicyEnv = None,
    episodes: Annotated[int, typer.Option(min=1, help="The number of dialogs.")] = 1,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new dialog each time.")] = None,
    env_options: options.EnvOptions = None,
    acts: Annotated[bool, typer.Option("--acts", help="Show dialog acts instead of English.")] = False,
    reward: Annotated[str | None, typer.Option(help="Show this learned reward's scores, such as SeqPrd.")] = None,
) -> None:
    """Choose the agent's actions in the terminal, or watch a policy."""
    import gymnasium as gym

    from dialog_bench import policy_loading
    from dialog_bench.config.names import get_reward_class
    from dialog_envs.core.policies import PolicyRunner

    reward_class = get_reward_class(reward) if reward else None
    if reward_class and reward_class.__name__ == "Vanilla":
        options.reject_unused_options("here, because Vanilla has no scores", reward=reward)
    policy, env_config, warnings = policy_loading.select_policy(
        policy_name or "random", env, parse_assignments(env_options), seed
    )
    options.print_warnings(warnings)
    task_options = policy_loading.load_partner(env_config.options)
    dialog_env: Any = gym.make(env_config.env_id, render_style="acts" if acts else "english", **task_options)
    reward_wrapper = reward_class and reward_class(dialog_env)  # it only scores, so an online reward does not train
    print(env_config if policy_name else f"{env_config}\n{_HELP}")
    for episode in range(episodes):
        observation, _ = dialog_env.reset(seed=None if episode else seed)
        runner = PolicyRunner(policy, len(dialog_env.observation_names), len(dialog_env.action_names))
        print(f"\n{dialog_env.heading()}")
        turns, terminated, total_reward = _print_new_turns(dialog_env, []), False, 0.0
        while not terminated:
            if policy_name:
                action: int | None = runner.select_action(observation, dialog_env.action_masks)
            else:
                action = _prompt_action(dialog_env, observation)
            if action is None:
                return
            action_name = dialog_env.describe_actions()[action]
            next_observation, step_reward, terminated, _, info = dialog_env.step(action)
            scores = _format_scores(reward_wrapper, observation, action, next_observation, terminated)
            print(f"  [{action} {action_name}{scores}]")
            observation, total_reward = next_observation, total_reward + step_reward
            turns = _print_new_turns(dialog_env, turns)
        print(f"{'Success' if info['is_success'] else 'Failure'}, with a return of {total_reward:g}.")


def _format_scores(reward_wrapper: Any, observation: Any, action: int, next_observation: Any, terminated: bool) -> str:
    import numpy as np

    from reward_wrappers import FrozenReward, Transitions

    if reward_wrapper is None:
        return ""
    if isinstance(reward_wrapper, FrozenReward):
        scores = reward_wrapper.level_scores(observation, action)
    else:
        values = observation, action, next_observation, terminated, terminated, 0
        scores = {"score": reward_wrapper.score(Transitions(*(np.array([value]) for value in values)))[0]}
    return "; " + ", ".join(f"{name} {float(score):.2f}" for name, score in scores.items())


def _print_new_turns(env: Any, printed_turns: list[Any]) -> list[Any]:
    """Print the turns that are not in `printed_turns`, or have grown since, and return all turns."""
    from dialog_envs.rendering.renderer import format_turn

    turns = env.transcript()
    for index, turn in enumerate(turns):
        if printed_turns[index : index + 1] != [turn]:
            print(format_turn(turn, env.render_style))
    return turns


def _prompt_action(env: Any, observation: Any) -> int | None:
    """Return the action that the user selects, or None to quit."""
    names, unmasked_actions = env.describe_actions(), env.action_masks().nonzero()[0].tolist()
    if len(unmasked_actions) <= _MAX_ACTIONS_LISTED_BY_DEFAULT:
        _print_actions(names, unmasked_actions)
    while True:
        try:
            query = input("> ").strip().lower()
        except EOFError:
            return None
        if query in ("quit", "exit", "q"):
            return None
        if query in ("", "?", "help"):
            print(_HELP)
        elif query == "list":
            _print_actions(names, unmasked_actions)
        elif query == "hint":
            _print_actions(names, [int(env.task.expert().predict(observation)[0])])
        elif len(matches := _search_actions(names, query)) == 1:
            return matches[0]
        elif matches:
            _print_actions(names, matches)
        else:
            print(f"No action matches {query!r}. Actions are numbered 0 to {len(names) - 1}.")


def _search_actions(names: Sequence[str], query: str) -> list[int]:
    exact = [index for index, name in enumerate(names) if query in (str(index), name.lower())]
    return exact or [index for index, name in enumerate(names) if all(word in name.lower() for word in query.split())]


def _print_actions(names: Sequence[str], actions: list[int]) -> None:
    for action in actions:
        print(f"{action:5} {names[action]}")
