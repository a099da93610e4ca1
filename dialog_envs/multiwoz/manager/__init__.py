"""Running a trained policy on user acts from outside the simulator."""

from dialog_envs.multiwoz.manager.dialog_manager import DialogManager

__all__ = ["DialogManager"]
