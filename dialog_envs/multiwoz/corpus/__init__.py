"""The human MultiWOZ dialogs, as the observations and actions of the env."""

from dialog_envs.multiwoz.corpus.download import download_corpus
from dialog_envs.multiwoz.corpus.goal_reader import read_goals
from dialog_envs.multiwoz.corpus.reader import find_nearest_action, read_corpus

__all__ = ["download_corpus", "find_nearest_action", "read_corpus", "read_goals"]
