import numpy as np
import pytest
import torch
from scipy.special import logit

import dialog_envs
from reward_wrappers import AIRL
from reward_wrappers.kernels import layers
from reward_wrappers.online.network import Network
from tests.support import toy_env
from tests.support.sizes import JIT


def compute_torch_outputs(network, weights, rows):
    layer, heads = network.get_layer(weights), network.get_heads(weights)
    return (torch.tensor(rows).float() @ layer[:-1] + layer[-1]).relu() @ heads[:, :-1].T + heads[:, -1]


def test_airl_update_equals_torch_reference(demonstrations):
    def compute_log_prob(observations, actions):
        return -0.5 * actions

    env = AIRL(toy_env.Cue(), demonstrations=demonstrations, pretrain=0, gamma=0.7, log_prob=compute_log_prob)
    network = env.model.network
    network.weights[:] = np.random.default_rng(0).normal(0, 0.3, len(network.weights))
    torch_weights = torch.tensor(network.weights, requires_grad=True)
    optimizer = torch.optim.AdamW([torch_weights], 0.01, weight_decay=0.1)
    expert = toy_env.to_transitions(toy_env.record_demonstrations(episodes=5))
    agent = expert._replace(actions=np.arange(15) % 6)

    def compute_logits(steps):
        outputs, next_outputs = (
            compute_torch_outputs(network, torch_weights, rows)
            for rows in (steps.observations, steps.next_observations)
        )
        h_next = next_outputs[:, -1] * torch.tensor(~steps.terminated)
        return outputs[range(15), steps.actions] + 0.7 * h_next - outputs[:, -1] + torch.tensor(0.5 * steps.actions)

    for _ in range(3):
        np.testing.assert_allclose(logit(env.score(agent)), compute_logits(agent).detach(), atol=1e-3)
        optimizer.zero_grad()
        (-compute_logits(expert).sigmoid().log().mean() - (1 - compute_logits(agent).sigmoid()).log().mean()).backward()
        optimizer.step()
        env.model._update_discriminator(env.model.encode_steps(*expert[:4]), env.model.encode_steps(*agent[:4]), 0.01)
    np.testing.assert_allclose(network.weights, torch_weights.detach(), atol=1e-3)


def test_clone_gradient_equals_cross_entropy_gradient():
    rng = np.random.default_rng(0)
    network, rows, labels = Network(5, 4, rng), rng.normal(size=(9, 5)).astype(np.float32), rng.integers(4, size=9)
    network.weights[:] = rng.normal(0, 0.3, len(network.weights))
    torch_weights = torch.tensor(network.weights, requires_grad=True)
    torch.nn.functional.cross_entropy(
        compute_torch_outputs(network, torch_weights, rows), torch.tensor(labels)
    ).backward()
    network.backward_classification(layers.compress_rows(rows), labels)
    np.testing.assert_allclose(network.gradient, torch_weights.grad, atol=1e-5)


def test_clone_estimates_log_probabilities_among_300_actions():
    from gymnasium import spaces

    env, rng = toy_env.Cue("discrete"), np.random.default_rng(0)
    env.action_space = spaces.Discrete(300)
    learner = AIRL(
        env, demonstrations=toy_env.record_demonstrations("discrete").get_arrays(), pretrain=0, epochs=1
    ).model
    states, terminated = np.arange(256) % 2 + 10, np.zeros(256, bool)
    for _ in range(20):  # In one state the agent takes one of 2 actions, and in the other one of 50.
        actions = np.where(states == 10, rng.integers(2, size=256), rng.integers(250, 300, size=256))
        learner.learn(states, actions, states, terminated)
    estimates = learner.encode_steps(states, actions, states, terminated).log_probs
    np.testing.assert_allclose([estimates[::2].mean(), estimates[1::2].mean()], np.log([1 / 2, 1 / 50]), atol=0.4)


@pytest.mark.skipif(not JIT, reason="too slow without the JIT")
@pytest.mark.parametrize("round_size", [32, 512])
def test_clone_still_trains_after_many_random_actions(round_size):
    learner = AIRL(dialog_envs.make_sb3_vec("MultiWOZ-v0", 8), pretrain=0, epochs=1).model
    demonstrations, rng, terminated = learner.demonstrations, np.random.default_rng(0), np.zeros(round_size, bool)
    for frame in range(0, 60_000, round_size):
        indices = rng.integers(len(demonstrations), size=round_size)
        states = demonstrations.observations[indices]
        actions = (
            rng.integers(300, size=round_size) if frame < 40_000 else demonstrations.actions[indices].astype(np.int64)
        )
        learner.learn(states, actions, states, terminated)
    log_probs = learner.encode_steps(states, actions, states, terminated).log_probs
    assert log_probs.mean() > -0.1  # The expert is deterministic, so the true value is 0.
