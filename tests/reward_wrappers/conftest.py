import pytest

from reward_wrappers import REWARDS, FrozenReward, OffGAN, OnlineReward, SeqPrd
from tests.support import toy_env


@pytest.fixture(scope="session")
def demonstrations():
    return toy_env.record_demonstrations()


@pytest.fixture(scope="session")
def models(demonstrations):
    return {
        reward.kind: reward.fit(toy_env.Cue(), demonstrations, action_levels=toy_env.LEVELS, updates=60)
        for reward in (SeqPrd, OffGAN)
    }


@pytest.fixture(params=REWARDS.values(), ids=REWARDS)
def make_reward(request, models, demonstrations):
    """Wraps a toy env in each of the six rewards."""
    reward, defaults = request.param, {}
    if issubclass(reward, FrozenReward):
        defaults = {"model": models[reward.kind]}
    elif issubclass(reward, OnlineReward):
        defaults = {"demonstrations": demonstrations, "pretrain": 2, "update_every": 32}
    return lambda env, **options: reward(env, **defaults | options)
