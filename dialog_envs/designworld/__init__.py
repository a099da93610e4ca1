"""DesignWorld: two agents negotiate the furniture for a room."""

from dialog_envs.designworld.monte_carlo_learning import LearnedPair, monte_carlo
from dialog_envs.designworld.policies import TablePolicy, hand_written
from dialog_envs.designworld.table_formatting import policy_table
from dialog_envs.designworld.task import DesignWorld

__all__ = ["DesignWorld", "LearnedPair", "TablePolicy", "hand_written", "monte_carlo", "policy_table"]
