"""Transcripts, rebuilt by replaying a dialog's actions so that stepping has no logging cost."""

from collections.abc import Sequence

from dialog_envs.core.state import Row
from dialog_envs.core.task import Task, Turn
from dialog_envs.engine.rollout import restart_episode
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.language import acts, templates


def build_transcript(task: Task, row: Row, domains: Sequence[Domain], custom_texts: list[str]) -> list[Turn]:
    """Return the turns so far. A user turn has the spoken acts, and its text also notes those that were misheard."""
    batch = restart_episode(task, row)
    replay, observation = batch.rows[0], batch.allocate_observations()[0]
    domains_by_name, turns = {domain.name: domain for domain in domains}, list[Turn]()

    def append_turn(speaker: str, turn_acts: list[acts.Act], opened_domain: str = "", note: str = "") -> None:
        text = templates.render_utterance(speaker, turn_acts, domains_by_name, opened_domain)
        turns.append(Turn(speaker, turn_acts, text + note))

    def append_user_turn(previous_domain: str) -> None:
        spoken_acts = acts.decode_user_acts(replay["user"]["utterance"], domains, custom_texts)
        heard_acts = (
            acts.decode_user_acts(replay["heard_utterance"], domains, custom_texts) if row["error_rate"] else []
        )
        errors = [heard for heard, spoken in zip(heard_acts, spoken_acts, strict=False) if heard != spoken]
        note = f" [misheard as: {templates.render_utterance('user', errors, domains_by_name)}]" * bool(errors)
        append_turn("user", spoken_acts, spoken_acts[-1][1] * (spoken_acts[-1][1] != previous_domain), note)

    append_user_turn("")
    system_acts: list[acts.Act] = []
    for action in row["actions"][: row["turns"]].tolist():
        domain = domains[replay["tracker"]["domain"]]
        batch.step_first_row(batch.rows, batch.tables, action, observation)
        system_acts += acts.decode_system_act(replay["system_act"], domain, custom_texts)
        if replay["user"]["utterance"]["size"]:
            append_turn("system", system_acts)
            append_user_turn(domain.name)
            system_acts = []
    if system_acts:  # an unfinished turn
        append_turn("system", system_acts)
    return turns
