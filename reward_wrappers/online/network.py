"""A network with one hidden layer, trained without torch.

That makes it several times faster on sparse observations, and makes it independent of the agent's
`no_grad` blocks and of torch's global generator.
"""

import numpy as np

from reward_wrappers.kernels import layers
from reward_wrappers.kernels.compiling import copy_aligned

HIDDEN_SIZE = 64
WEIGHT_DECAY = 0.1


class Network:
    """Holds the weights, their gradient and AdamW's state, each as one flat array."""

    def __init__(self, features: int, outputs: int, rng: np.random.Generator) -> None:
        self.features = features
        self.weights = copy_aligned(np.zeros((features + 1) * HIDDEN_SIZE + outputs * (HIDDEN_SIZE + 1), np.float32))
        self.reinitialize_units(np.arange(HIDDEN_SIZE), rng)
        self.gradient = copy_aligned(np.zeros_like(self.weights))
        self.moments = np.zeros((2, len(self.weights)), np.float32)
        self.steps = np.zeros(1, np.int64)

    def reinitialize_units(self, units: np.ndarray, rng: np.random.Generator) -> None:
        """Give these hidden units random input weights and zero output weights."""
        layer = self.get_layer(self.weights)
        layer[:-1, units] = rng.uniform(-1, 1, (self.features, len(units))) * self.features**-0.5
        layer[-1, units] = self.get_heads(self.weights)[:, units] = 0

    def get_layer(self, flat_array: np.ndarray) -> np.ndarray:
        """Return the hidden layer's part of a flat array."""
        return flat_array[: (self.features + 1) * HIDDEN_SIZE].reshape(-1, HIDDEN_SIZE)

    def get_heads(self, flat_array: np.ndarray) -> np.ndarray:
        """Return the outputs' part of a flat array."""
        return flat_array[(self.features + 1) * HIDDEN_SIZE :].reshape(-1, HIDDEN_SIZE + 1)

    def forward_hidden(self, rows: np.ndarray) -> np.ndarray:
        """Return the hidden activations for `rows`, a result of `layers.compress_rows`."""
        return layers.forward_hidden_layer(rows, self.get_layer(self.weights))

    def forward_output(self, hidden: np.ndarray, output_indices: np.ndarray) -> np.ndarray:
        """Return one selected output for each row."""
        return layers.forward_selected_outputs(hidden, self.get_heads(self.weights), output_indices)

    def compute_log_probs(self, hidden: np.ndarray, output_indices: np.ndarray) -> np.ndarray:
        """Return the log probability of each selected output, under the softmax of all."""
        logits = self._compute_shifted_logits(hidden)
        selected = logits[np.arange(len(logits)), output_indices]
        return selected - np.log(np.exp(logits, out=logits).sum(axis=1))

    def _compute_shifted_logits(self, hidden: np.ndarray) -> np.ndarray:
        heads = self.get_heads(self.weights)
        logits = hidden @ heads[:, :-1].T
        layers.shift_logits(logits, heads[:, -1].copy())
        return logits

    def backward_output(
        self, hidden: np.ndarray, output_indices: np.ndarray, output_gradient: np.ndarray
    ) -> np.ndarray:
        """Backpropagate the gradient of `forward_output` to the hidden units."""
        heads, gradient = self.get_heads(self.weights), self.get_heads(self.gradient)
        return layers.backward_selected_outputs(hidden, heads, output_indices, output_gradient, gradient)

    def backward_hidden(self, rows: np.ndarray, hidden: np.ndarray, output_gradient: np.ndarray) -> None:
        """Backpropagate the gradient of `forward_hidden` to the layer's weights."""
        layers.backward_hidden_layer(rows, hidden, output_gradient, self.get_layer(self.gradient))

    def backward_classification(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Add the gradient of the mean cross-entropy of predicting `labels`."""
        hidden = self.forward_hidden(rows)
        logits = self._compute_shifted_logits(hidden)
        output_gradient = np.exp(logits, out=logits)
        output_gradient *= 1 / (len(rows) * output_gradient.sum(axis=1, keepdims=True))
        output_gradient[np.arange(len(rows)), labels] -= 1 / len(rows)
        gradient = self.get_heads(self.gradient)
        gradient[:, :-1] += output_gradient.T @ hidden
        gradient[:, -1] += output_gradient.sum(axis=0)
        self.backward_hidden(rows, hidden, output_gradient @ self.get_heads(self.weights)[:, :-1])

    def apply_gradient(self, learning_rate: float) -> None:
        """Take one AdamW step on the accumulated gradient, and clear it."""
        self.steps += 1
        layers.apply_adamw(self.weights, self.gradient, self.moments, int(self.steps[0]), learning_rate, WEIGHT_DECAY)

    def get_state(self, name: str) -> dict[str, np.ndarray]:
        """Return references to the network's arrays, by name."""
        return {f"{name}.weights": self.weights, f"{name}.moments": self.moments, f"{name}.steps": self.steps}
