"""MultiWOZ at the dialog-act level: an agenda-based user, a rule-based tracker and the real venue tables."""

from dialog_envs.multiwoz.manager import DialogManager
from dialog_envs.multiwoz.system.state_tracker import StateTracker

__all__ = ["DialogManager", "StateTracker"]
