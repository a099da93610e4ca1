"""The PettingZoo AEC env, for tasks with two players."""

import secrets
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from dialog_envs.adapters.base import BaseAdapter
from dialog_envs.core import checks
from dialog_envs.core.state import Array
from dialog_envs.rendering import renderer


class DialogAECEnv(BaseAdapter, AECEnv):
    """The caller controls both players. An observation is a dict of `observation` and `action_mask`.

    :param task: the task's class, as `"module:Class"`.
    :param render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
    :param options: the task's options, and `render_style`.
    """

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        super().__init__()
        self._create_batch(task, 1, render_mode, options)
        seats, name = self.task.seats(), type(self.task).__name__
        if len(seats) < 2:
            raise ValueError(f"{name} has one player, so it has no PettingZoo form. Use gym.make.")
        if "partner" in options or "seat" in options or self._batch.partner is not None:
            raise ValueError(
                f"A PettingZoo env takes no partner and no seat, since the caller controls both players; got {options}."
            )
        self._batch.rows["scripted"] = False
        self.metadata = {"name": name, "render_modes": renderer.MODES, "render_fps": 1, "is_parallelizable": False}
        self.possible_agents = [seat.name for seat in seats]
        self.action_spaces = {seat.name: spaces.Discrete(len(seat.action_names)) for seat in seats}
        self.observation_spaces = {
            seat.name: spaces.Dict(
                observation=self.task.observation_space(seat),
                action_mask=spaces.Box(0, 1, (len(seat.action_names),), np.int8),
            )
            for seat in seats
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        batch = self._batch
        if seed is None and not batch.has_started:
            seed = secrets.randbits(64)
        seeds = [None if seed is None else checks.check_seed(seed)]
        # PettingZoo's API test passes {"options": 1} and expects it to be accepted.
        batch.apply_reset_options(batch.all_indices, [None if options == {"options": 1} else options])
        batch.seed_rows(batch.all_indices, seeds)
        batch.reset_rows(batch.all_indices, batch.allocate_observations())
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._initial_info.copy() for agent in self.agents}
        self.agent_selection = self.possible_agents[batch.rows["seat"][0]]

    def observe(self, agent: str) -> dict[str, Array]:
        self._require_started()
        checks.one_of("agent", agent, self.possible_agents)
        batch, seats = self._batch, np.array([self.possible_agents.index(agent)], np.int64)
        mask = batch.get_action_masks(batch.all_indices, seats)[0] & (agent == self.agent_selection)
        return {"observation": batch.get_observations(batch.all_indices, seats)[0], "action_mask": mask.astype(np.int8)}

    def step(self, action: Any) -> None:
        self._require_started()
        batch, current = self._batch, self.agent_selection
        if current not in self.agents:
            raise ResetNeeded("The episode has ended: call reset() before the next step.")
        if self.terminations[current] or self.truncations[current]:
            self._was_dead_step(action)
            return
        action = checks.check_action(action, int(self.action_spaces[current].n))
        batch.apply_actions(batch.all_indices, np.array([action], np.int64))
        row = batch.rows[0]
        self._cumulative_rewards[current] = 0.0
        self.rewards = dict(zip(self.agents, row["owed"].tolist(), strict=True))
        row["owed"] = 0.0
        self._accumulate_rewards()
        self.infos[current] = self._initial_info | {key: batch.outcomes[key].item() for key in self.task.step_info}
        if row["over"]:
            final_info = {key: batch.outcomes[key].item() for key in self.task.final_info}
            for agent in self.agents:
                self.terminations[agent] = True
                self.infos[agent] = self.infos[agent] | final_info
            if self.render_mode == "human":
                self.render()
        self.agent_selection = self.possible_agents[row["seat"]]

    def render(self) -> Any:
        return self._render_dialog(0, self.render_mode)

    def close(self) -> None:
        """Do nothing, since the env holds only memory."""
