import pytest

from reward_wrappers import AIRL, GAIL
from tests.support import toy_env


@pytest.fixture(params=[AIRL, GAIL])
def reward(request):
    return request.param


@pytest.fixture
def make_online_reward(reward, demonstrations):
    defaults = {"demonstrations": demonstrations, "pretrain": 0, "update_every": 32, "learning_rate": 0.01}
    return lambda env=None, **options: reward(env or toy_env.Cue(), **defaults | options)
