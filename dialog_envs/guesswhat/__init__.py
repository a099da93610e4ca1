"""GuessWhat: identify a target object by questioning an answerer who may be deceptive."""

from dialog_envs.guesswhat.agents.deceiver import LearnedDeceiver
from dialog_envs.guesswhat.agents.detector import Detector
from dialog_envs.guesswhat.corpus.games import Dialogs, Games
from dialog_envs.guesswhat.corpus.reader import read_dialogs, read_games
from dialog_envs.guesswhat.simulation import simulate_games
from dialog_envs.guesswhat.task import GuessWhat

__all__ = [
    "Detector",
    "Dialogs",
    "Games",
    "GuessWhat",
    "LearnedDeceiver",
    "read_dialogs",
    "read_games",
    "simulate_games",
]
