"""The dialog manager: user acts in, system acts out."""

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy, PolicyRunner
from dialog_envs.core.state import Array
from dialog_envs.multiwoz.language.acts import Act
from dialog_envs.multiwoz.manager import act_formats
from dialog_envs.multiwoz.manager.dialog_state import DialogState
from dialog_envs.multiwoz.manager.reply_generation import Reserve, generate_reply
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.schema import ACTIONS

IS_GROUNDED = {"MultiWOZ-v0": True, "MultiWOZConvLab-v0": False}
SCHEMA_ENV_IDS = ("MultiWOZSchema-v0", "SchemaDialog-v0")


class DialogManager:
    """Runs a policy on the user acts of one dialog. It has the interface of a ConvLab policy.

    :param policy: any object with SB3's `predict`, such as an `ExportedPolicy`, which needs no torch.
    :param grounded: whether the policy was trained on `MultiWOZ-v0`, or else on `MultiWOZConvLab-v0`. The default
        follows the policy's `env_id`, and is True if it has none.
    :param reserve: a booking system: `reserve(domain, venue, details)` returns a reference, or None to refuse.
        Without one, each booking succeeds, and its reference is the venue's table index as eight digits.
    :param act_format: the format of system acts, "convlab2" or "convlab3". User acts can have either format.
    """

    def __init__(
        self, policy: Policy, grounded: bool | None = None, reserve: Reserve | None = None, act_format: str = "convlab2"
    ) -> None:
        checks.one_of("act_format", act_format, act_formats.ACT_FORMATS)
        if reserve is not None and not callable(reserve):
            raise TypeError(f"reserve must be a function of (domain, venue, details) or None, not {reserve!r}.")
        if str(env_id := getattr(policy, "env_id", None)).endswith(SCHEMA_ENV_IDS):
            raise ValueError(f"policy was trained on {env_id}: use dialog_envs.schema_dialog.DialogManager.")
        self._policy_runner = PolicyRunner(policy, layout.N_BITS, len(ACTIONS))
        self._grounded, self._reserve, self._act_format = _resolve_grounded(policy, grounded), reserve, act_format
        _compile_entry_points()
        self.init_session()

    def init_session(self, **kwargs: Any) -> None:
        """Start a new dialog.

        :param kwargs: ignored. ConvLab's agents forward their own arguments, such as the user's goal.
        """
        self._state = DialogState(self._grounded)
        self._policy_runner.reset()
        self.observation: Array = self._state.tracker.get_observation()  # the policy's last input

    def predict(self, state: Iterable[Sequence[Any]] | Mapping[str, Any]) -> list[Act]:
        """Return the system acts for one user turn. If an exception is raised, the dialog's state is unchanged.

        :param state: a list of `[intent, domain, slot, value]`, or a ConvLab state, whose `user_action` is read.
        """
        user_acts = act_formats.parse_user_acts(state)
        dialog_state, policy_runner = self._state.copy(), copy.copy(self._policy_runner)
        dialog_state.update(user_acts)
        observation = dialog_state.tracker.get_observation()
        action = policy_runner.select_action(observation, dialog_state.tracker.action_masks)
        reply = dialog_state.system_acts = generate_reply(dialog_state, action, self._reserve)
        self._state, self._policy_runner, self.observation = dialog_state, policy_runner, observation
        if self._act_format == "convlab3":
            return act_formats.format_convlab3_acts(reply)
        return act_formats.format_convlab2_acts(reply, dialog_state.active_domain)


@functools.cache
def _compile_entry_points() -> None:
    """Call all compiled code once, so that no user turn waits for the compiler."""
    state = DialogState(grounded=True)
    state.update([act_formats.DialogAct("inform", "hotel", "area", "north")])
    state.tracker.action_masks()


def _resolve_grounded(policy: Policy, grounded: bool | None) -> bool:
    env_id = getattr(policy, "env_id", None)
    trained_grounded = IS_GROUNDED.get(str(env_id).removeprefix("dialog_envs:"))
    if grounded is None:
        return trained_grounded is not False
    if checks.check_boolean("grounded", grounded) != trained_grounded and trained_grounded is not None:
        raise ValueError(f"grounded={grounded} contradicts the policy, which was trained on {env_id}. Omit grounded.")
    return bool(grounded)
