"""The compiled loops of the networks. They need no torch, and skip the features that are zero.

A layer's weights have a row for each input, and then a row of biases. It is at least BLOCK_SIZE units wide.
"""

import numpy as np

from reward_wrappers.kernels.blocks import BLOCK_SIZE, load_block, store_block
from reward_wrappers.kernels.compiling import compiled, vectorized_range

GATE_OFFSET = -0.5
# A sparse row lists its features that are not zero. Its last entry holds only their number, as the "index".
ENTRY = np.dtype([("index", np.uint32), ("value", np.float32)])


@compiled
def compute_level_rewards(
    rows: np.ndarray,
    actions: np.ndarray,
    encoder: np.ndarray,
    discriminator: np.ndarray,
    observed_features: np.ndarray,
    sharpness: float,
) -> np.ndarray:
    """Return each level's reward, gated by the level above it as in Eq. 10 of the paper.

    `FrozenModel` describes the three arrays.
    """
    n_levels, n_rows, width = discriminator.shape
    n_hidden = encoder.shape[1] // n_levels
    rewards = np.empty((len(rows), n_levels))
    hidden = np.empty((1, encoder.shape[1]), np.float32)
    joint = np.empty((1, width), np.float32)
    entries = np.empty(max(rows.shape[1], n_hidden) + 1, ENTRY)
    for row in range(len(rows)):
        if not 0 <= actions[row] < n_rows - n_hidden - 2:
            raise ValueError("an action is outside the env's action space")
        is_in_support = True
        for position in range(_compress_row(rows[row], entries)):
            is_in_support &= observed_features[entries[position]["index"]]
        gate = 1.0 if is_in_support else 0.0
        _apply_layer(entries, encoder, len(encoder) - 1, hidden, 0)
        for level in range(n_levels):
            weights = discriminator[level]
            _compress_row(hidden[0, level * n_hidden : (level + 1) * n_hidden], entries)
            _apply_layer(entries, weights, n_hidden + actions[row], joint, 0)
            logit = weights[-1, 0]
            for unit in range(width):
                logit += joint[0, unit] * weights[-2, unit]
            if np.isnan(logit):
                raise ValueError("an observation contains NaN or infinity, or is far too large")
            rewards[row, level] = gate * _sigmoid(logit)
            gate = _sigmoid(sharpness * (rewards[row, level] + GATE_OFFSET))
    return rewards


@compiled
def _sigmoid(logit: float) -> float:
    return float(1.0 / (1.0 + np.exp(-max(float(logit), -500.0))))


@compiled
def _apply_layer(entries: np.ndarray, weights: np.ndarray, bias_row: int, out: np.ndarray, row: int) -> None:
    """Apply a ReLU layer to a sparse row, and write the result to `out[row]`. NaN propagates."""
    count, width = entries[-1]["index"], out.shape[1]
    for start in range(0, width, BLOCK_SIZE):
        start = min(start, width - BLOCK_SIZE)  # The last block may overlap the one before.
        total = load_block(weights, bias_row, start)
        for position in range(count):
            total = total + entries[position]["value"] * load_block(weights, entries[position]["index"], start)
        store_block(out, row, start, total)
    for unit in vectorized_range(width):
        out[row, unit] = np.maximum(out[row, unit], np.float32(0))


@compiled
def forward_hidden_layer(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Apply a ReLU layer to each sparse row."""
    if weights.shape[1] % BLOCK_SIZE:
        raise ValueError("a trained layer's width must be a multiple of the block size")
    hidden = np.empty((len(rows), weights.shape[1]), np.float32)
    for row in range(len(rows)):
        _apply_layer(rows[row], weights, len(weights) - 1, hidden, row)
    return hidden


@compiled
def backward_hidden_layer(
    rows: np.ndarray, hidden: np.ndarray, output_gradient: np.ndarray, gradient: np.ndarray
) -> None:
    """Backpropagate `output_gradient`, and accumulate the gradient of the layer's weights in `gradient`."""
    masked_gradient, bias_row = np.empty((1, hidden.shape[1]), np.float32), len(gradient) - 1
    for row in range(len(rows)):
        for unit in vectorized_range(hidden.shape[1]):
            masked_gradient[0, unit] = output_gradient[row, unit] * np.float32(hidden[row, unit] > 0)
        for start in range(0, hidden.shape[1], BLOCK_SIZE):
            delta = load_block(masked_gradient, 0, start)
            store_block(gradient, bias_row, start, load_block(gradient, bias_row, start) + delta)
            for position in range(rows[row, -1]["index"]):
                feature, value = rows[row, position]["index"], rows[row, position]["value"]
                store_block(gradient, feature, start, load_block(gradient, feature, start) + value * delta)


@compiled
def forward_selected_outputs(hidden: np.ndarray, heads: np.ndarray, output_indices: np.ndarray) -> np.ndarray:
    """Compute one linear output for each row. A head is a row of weights that ends in its bias."""
    outputs = np.empty(len(hidden), np.float32)
    for row in range(len(hidden)):
        if not 0 <= output_indices[row] < len(heads):
            raise ValueError("an action is outside the env's action space")
        total = heads[output_indices[row], -1]
        for unit in range(hidden.shape[1]):
            total += hidden[row, unit] * heads[output_indices[row], unit]
        outputs[row] = total
    return outputs


@compiled
def backward_selected_outputs(
    hidden: np.ndarray, heads: np.ndarray, output_indices: np.ndarray, output_gradient: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """Accumulate the gradient of `heads` in `gradient`, and return the gradient of `hidden`."""
    hidden_gradient = np.empty_like(hidden)
    for row in range(len(hidden)):
        head, delta = output_indices[row], np.float32(output_gradient[row])
        gradient[head, -1] += delta
        for unit in vectorized_range(hidden.shape[1]):
            gradient[head, unit] += delta * hidden[row, unit]
        for unit in vectorized_range(hidden.shape[1]):
            hidden_gradient[row, unit] = delta * heads[head, unit]
    return hidden_gradient


@compiled
def shift_logits(logits: np.ndarray, biases: np.ndarray) -> None:
    """Add `biases`, subtract each row's maximum, and clip at -30, which prevents denormal exponentials."""
    bits = logits.view(np.int32)
    for row in range(len(logits)):
        values = logits[row]
        for index in vectorized_range(len(values)):
            values[index] += biases[index]
        max_bits = _to_sortable_integer(bits[row, 0])
        for index in range(len(values)):  # LLVM vectorizes an integer maximum, but not a float maximum.
            max_bits = max(max_bits, _to_sortable_integer(bits[row, index]))
        maximum = np.int32(_to_sortable_integer(max_bits)).view(np.float32)
        for index in vectorized_range(len(values)):
            values[index] = np.maximum(values[index] - maximum, np.float32(-30))


@compiled
def _to_sortable_integer(bits: np.int32) -> np.int32:
    """Convert a float's bits to an integer with the same ordering. The function is its own inverse."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@compiled
def apply_adamw(
    weights: np.ndarray, gradient: np.ndarray, moments: np.ndarray, step: int, learning_rate: float, decay: float
) -> None:
    """Apply one step of AdamW to flat arrays, and clear the gradient."""
    step_size = np.float32(learning_rate / (1 - 0.9**step))
    correction = np.float32(1 / (1 - 0.999**step))
    decay_factor = np.float32(1 - learning_rate * decay)
    denormal_threshold = np.float32(1e-20)  # Denormal numbers would slow every later step.
    for index in vectorized_range(len(weights)):
        derivative = gradient[index]
        mean = np.float32(0.9) * moments[0, index] + np.float32(0.1) * derivative
        square = np.float32(0.999) * moments[1, index] + np.float32(0.001) * derivative * derivative
        weight = decay_factor * weights[index] - step_size * mean / (np.sqrt(square * correction) + np.float32(1e-8))
        moments[0, index] = mean * np.float32(abs(mean) > denormal_threshold)
        moments[1, index] = square * np.float32(square > denormal_threshold)
        weights[index] = weight * np.float32(abs(weight) > denormal_threshold)
        gradient[index] = 0


@compiled
def compress_rows(rows: np.ndarray) -> np.ndarray:
    """Compress each row once, for layers that read it many times."""
    max_count = 0
    for row in range(len(rows)):
        count, inputs = 0, rows[row]
        for index in range(len(inputs)):
            count += inputs[index] != 0
        max_count = max(max_count, count)
    sparse = np.empty((len(rows), max_count + 1), ENTRY)
    for row in range(len(rows)):
        _compress_row(rows[row], sparse[row])
    return sparse


@compiled
def _compress_row(inputs: np.ndarray, entries: np.ndarray) -> int:
    """Write `inputs` as a sparse row, and return the number of its entries."""
    count = np.uint64(0)
    for index in range(len(inputs)):  # No branch, since the zeros cannot be predicted.
        entries[count]["index"] = index
        count += np.uint64(inputs[index] != 0)
    for position in range(np.int64(count)):
        entry = entries[np.uint64(position)]
        entry["value"] = inputs[entry["index"]]
    entries[-1]["index"] = count
    return np.int64(count)  # type: ignore[return-value]
