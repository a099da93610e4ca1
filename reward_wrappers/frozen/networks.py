"""The paper's networks. Tensors are (level, batch, unit); OffGAN has a single level.

All randomness comes from a private generator, so torch's own layers, which draw from the global one,
are not used.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

LATENT_SIZE = 64
NOISE_SIZE = 128
DISCRIMINATOR_WIDTH = 32
GUMBEL_TEMPERATURE = 0.8


class Linear(nn.Module):
    """Independent linear layers, one for each level."""

    def __init__(self, level_count: int, input_size: int, output_size: int, rng: torch.Generator) -> None:
        super().__init__()
        bound = input_size**-0.5
        weight = torch.empty(level_count, input_size, output_size, dtype=torch.float32)
        self.weight = nn.Parameter(weight.uniform_(-bound, bound, generator=rng))
        self.bias = nn.Parameter(weight.new_zeros(level_count, 1, output_size))

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply each level's layer. Inputs without a level axis are broadcast to all levels."""
        return torch.baddbmm(self.bias, inputs.expand(len(self.weight), -1, -1), self.weight)


def sample_gaussian(gaussian: tuple[Tensor, Tensor], rng: torch.Generator) -> Tensor:
    """Draw from a Gaussian by reparameterisation (Eq. 3)."""
    mean, log_variance = gaussian
    return mean + (log_variance / 2).exp() * torch.empty_like(mean).normal_(generator=rng)


class Gaussian(nn.Module):
    """An MLP for each level, with heads for a mean and a log variance."""

    def __init__(self, level_count: int, input_size: int, hidden_size: int, rng: torch.Generator) -> None:
        super().__init__()
        self.rng = rng
        self.hidden = Linear(level_count, input_size, hidden_size, rng)
        self.heads = Linear(level_count, hidden_size, 2 * LATENT_SIZE, rng)

    def forward(self, inputs: Tensor, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        """Return the mean and the log variance."""
        hidden = self.hidden(inputs).relu()
        if dropout:
            keep_mask = torch.empty_like(hidden).uniform_(generator=self.rng) >= dropout
            hidden = hidden * keep_mask / (1 - dropout)
        mean, log_variance = self.heads(hidden).chunk(2, dim=-1)
        return mean, log_variance.clamp(-10, 4)


class AutoEncoder(nn.Module):
    """An encoder and a classifier for each level, and one decoder (Eq. 2 to 6)."""

    def __init__(self, feature_count: int, hidden_size: int, class_counts: list[int], rng: torch.Generator) -> None:
        super().__init__()
        level_count = len(class_counts)
        self.encoder = Gaussian(level_count, feature_count, hidden_size, rng)
        self.decoder = nn.Sequential(
            Linear(1, level_count * LATENT_SIZE, hidden_size, rng),
            nn.ReLU(),
            Linear(1, hidden_size, feature_count, rng),
        )
        self.classifiers = nn.ModuleList(Linear(1, LATENT_SIZE, count, rng) for count in class_counts)

    def reconstruct(self, states: Tensor) -> Tensor:
        """Decode the concatenated sub-states: logits for bits, and values for other features."""
        decoded: Tensor = self.decoder(states.transpose(0, 1).flatten(1))[0]
        return decoded

    def compute_classification_loss(self, states: Tensor, labels: Tensor) -> Tensor:
        """Return the cross-entropy of the sub-actions given the sub-states, summed over levels (Eq. 6)."""
        losses = [
            functional.cross_entropy(classifier(state)[0], label)
            for classifier, state, label in zip(self.classifiers, states, labels, strict=True)
        ]
        return torch.stack(losses).sum()


class Generator(nn.Module):
    """A generator of sub-states for each level and one of actions, with a shared noise input."""

    def __init__(self, level_count: int, n_actions: int, rng: torch.Generator) -> None:
        super().__init__()
        self.rng = rng
        self.states = Gaussian(level_count, NOISE_SIZE, LATENT_SIZE, rng)
        self.actions = nn.Sequential(
            Linear(1, NOISE_SIZE, LATENT_SIZE, rng), nn.ReLU(), Linear(1, LATENT_SIZE, n_actions, rng)
        )

    def forward(self, count: int) -> tuple[Tensor, Tensor]:
        """Return sub-states, and one-hot actions by the straight-through Gumbel softmax."""
        noise = torch.randn(count, NOISE_SIZE, generator=self.rng, dtype=torch.float32)
        logits = self.actions(noise)[0]
        uniform = torch.empty_like(logits).uniform_(1e-10, 1 - 1e-7, generator=self.rng)
        soft = ((logits - (-uniform.log()).log()) / GUMBEL_TEMPERATURE).softmax(-1)
        hard = torch.zeros_like(soft).scatter_(-1, soft.argmax(-1, keepdim=True), 1.0)
        return sample_gaussian(self.states(noise), self.rng), hard + soft - soft.detach()


class Discriminator(nn.Module):
    """For each level, an MLP that classifies pairs of sub-state and sub-action as real or fake."""

    def __init__(self, action_levels: Tensor, rng: torch.Generator) -> None:
        super().__init__()
        level_count, width = len(action_levels), DISCRIMINATOR_WIDTH
        self.action_levels = action_levels
        embedding = torch.empty(level_count, int(action_levels.max()) + 1, width, dtype=torch.float32)
        self.embedding = nn.Parameter(embedding.normal_(generator=rng))
        self.joint = Linear(level_count, LATENT_SIZE + width, width, rng)
        self.output = Linear(level_count, width, 1, rng)

    def embed_sub_actions(self, actions: Tensor | slice) -> Tensor:
        """The action decomposer: embed each action's class at each level."""
        classes = self.action_levels[:, actions, None].expand(-1, -1, DISCRIMINATOR_WIDTH)
        return self.embedding.gather(1, classes)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """Return logits. Actions are indices, or one-hot rows when they must carry a gradient."""
        embedded: Any = (
            actions @ self.embed_sub_actions(slice(None))
            if actions.is_floating_point()
            else self.embed_sub_actions(actions)
        )
        logits: Tensor = self.output(self.joint(torch.cat([states, embedded], -1)).relu())
        return logits[..., 0]
