"""The options, spaces and text of the example task."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from dialog_envs.core import checks
from dialog_envs.core.policies import HandWritten
from dialog_envs.core.task import Seat, Task, Turn
from haggling import rules

ACTIONS = ("insist", "wait", "concede")


class ConstantPolicy(HandWritten):
    observation_size = 3

    def __init__(self, action):
        self.action = action

    def choose(self, observations):
        return np.full(len(observations), self.action)


@dataclass(kw_only=True)
class Haggling(Task):
    seat: int | str = "random"
    partner: object = None

    rules = rules
    step_info = ("insisted",)
    reset_options = ("gap",)

    def __post_init__(self):
        super().__post_init__()
        checks.one_of("seat", self.seat, (0, 1, "random"))

    def seats(self):
        space = spaces.Box(0.0, 1.0, (3,), np.float32)
        return [Seat(f"trader_{seat}", space, ("gap", "time", "seat"), ACTIONS) for seat in range(2)]

    def blank_row(self):
        row = np.zeros((), rules.STATE)
        row["random_seat"] = self.seat == "random"
        row["agent"] = self.seat == 1
        return row

    def tables(self):
        return np.array([0.15])

    def expert(self):
        return ConstantPolicy(rules.CONCEDE)

    def partner_policy(self):
        return self.partner

    def given_fields(self, options):
        return {"initial_gap": checks.real_number("gap", options["gap"], 0.01, 1)}

    def goal(self, row):
        return {"gap": float(row["initial_gap"])}

    def transcript(self, row):
        log = row["log"][: row["action_count"]]
        return [Turn(f"trader_{seat}", [[ACTIONS[action]]], f"I {ACTIONS[action]}.") for seat, action in log]

    def action_levels(self):
        return np.array([[0, 0, 0], [0, 1, 1], [1, 2, 2]])

    def metrics(self, outcomes):
        return {"gap_left": outcomes["gap"]}
