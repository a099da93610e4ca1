import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reward_wrappers.kernels import layers


@given(st.integers(0, 2**32), st.sampled_from([32, 64, 96]), st.integers(1, 40), st.floats(0, 1))
def test_sparse_layer_and_gradient_equal_matrix_products(seed, width, features, density):
    generator = np.random.default_rng(seed)
    rows, weights, output_gradient = (
        generator.normal(size=shape).astype(np.float32) for shape in ((5, features), (features + 1, width), (5, width))
    )
    rows *= generator.random(rows.shape) < density
    sparse, dense, gradient = layers.compress_rows(rows), np.c_[rows, np.ones(5)], np.zeros_like(weights)
    hidden = layers.forward_hidden_layer(sparse, weights)
    layers.backward_hidden_layer(sparse, hidden, output_gradient, gradient)
    assert hidden == pytest.approx(np.maximum(dense @ weights, 0), abs=1e-4)
    assert gradient == pytest.approx(dense.T @ (output_gradient * (hidden > 0)), abs=1e-4)


def test_layer_narrower_than_block_is_rejected():
    with pytest.raises(ValueError, match="width"):
        layers.forward_hidden_layer(layers.compress_rows(np.ones((1, 2), np.float32)), np.ones((3, 16), np.float32))


@given(st.integers(0, 2**32), st.sampled_from([-100, 0, 100]))
def test_logits_of_either_sign_are_shifted_by_their_maximum(seed, offset):
    logits = np.random.default_rng(seed).normal(offset, 10, (4, 37)).astype(np.float32)
    biases = logits[0, ::-1] / 8
    expected = np.maximum(logits + biases - (logits + biases).max(axis=1, keepdims=True), -30)
    layers.shift_logits(logits, biases)
    assert logits == pytest.approx(expected, abs=1e-4)
