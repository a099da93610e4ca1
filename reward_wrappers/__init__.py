"""Interchangeable rewards that wrap a Gymnasium env, a Gymnasium vector env or an SB3 VecEnv."""

from reward_wrappers.demonstrations import Demonstrations
from reward_wrappers.frozen.model import FrozenModel
from reward_wrappers.frozen.rewards import FrozenReward, OffGAN, SeqAvg, SeqPrd
from reward_wrappers.online.rewards import AIRL, GAIL, OnlineReward
from reward_wrappers.reward import Reward, Vanilla
from reward_wrappers.transitions import Transitions

REWARDS: dict[str, type[Reward]] = {
    reward.__name__.lower(): reward for reward in (Vanilla, OffGAN, SeqAvg, SeqPrd, AIRL, GAIL)
}

__all__ = [
    "AIRL",
    "GAIL",
    "REWARDS",
    "Demonstrations",
    "FrozenModel",
    "FrozenReward",
    "OffGAN",
    "OnlineReward",
    "Reward",
    "SeqAvg",
    "SeqPrd",
    "Transitions",
    "Vanilla",
]
