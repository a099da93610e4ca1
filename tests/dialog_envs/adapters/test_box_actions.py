import gymnasium as gym
import numpy as np
import pytest

import dialog_envs
import haggling  # noqa: F401

ENV_FACTORIES = {
    (): lambda: gym.make("Haggling-v0"),
    (2,): lambda: gym.make_vec("Haggling-v0", 2),
    (3,): lambda: dialog_envs.make_sb3_vec("Haggling-v0", 3, seed=0),
}


@pytest.mark.parametrize("batch_shape", ENV_FACTORIES)
def test_action_with_largest_value_is_applied(batch_shape):
    box_env, discrete_env = dialog_envs.BoxActions(ENV_FACTORIES[batch_shape]()), ENV_FACTORIES[batch_shape]()
    for env in (box_env, discrete_env):
        env.reset() if batch_shape == (3,) else env.reset(seed=0)
    scores = np.broadcast_to([0.2, -1.0, 0.9], (*batch_shape, 3))
    for invalid, message in ((scores[..., :2], "shape"), (scores * np.nan, "NaN")):
        with pytest.raises(ValueError, match=message):
            box_env.step(invalid)
    np.testing.assert_equal(box_env.step(scores)[:3], discrete_env.step(np.full(batch_shape, 2))[:3])


def test_env_without_discrete_actions_is_rejected():
    with pytest.raises(TypeError, match="Discrete"):
        dialog_envs.BoxActions(gym.make("Pendulum-v1"))
    with pytest.raises(TypeError, match=r"must be a gymnasium\.Env"):
        dialog_envs.BoxActions("Haggling-v0")
