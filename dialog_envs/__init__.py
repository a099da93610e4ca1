"""Gymnasium environments for dialog research. Importing the package registers them."""

from dialog_envs.adapters.box_actions import BoxActions
from dialog_envs.evaluation import Evaluation, evaluate
from dialog_envs.exported_policy import ExportedPolicy
from dialog_envs.registry import env_ids, expert, make_aec, make_sb3_vec, random_policy, register

__all__ = [
    "BoxActions",
    "Evaluation",
    "ExportedPolicy",
    "env_ids",
    "evaluate",
    "expert",
    "make_aec",
    "make_sb3_vec",
    "random_policy",
    "register",
]

register("DesignWorld-v0", "dialog_envs.designworld:DesignWorld")
register("MultiWOZ-v0", "dialog_envs.multiwoz.task:MultiWOZ")
register("MultiWOZConvLab-v0", "dialog_envs.multiwoz.task:MultiWOZConvLab")
register("MultiWOZSchema-v0", "dialog_envs.schema_dialog.task:MultiWOZSchema")
register("SchemaDialog-v0", "dialog_envs.schema_dialog.task:SchemaDialog")
register("GuessWhat-v0", "dialog_envs.guesswhat:GuessWhat")
register("GuessWhatNonCoop-v0", "dialog_envs.guesswhat:GuessWhat", p_nc=0.5)
