"""The paper's Algorithm 1: train the auto-encoder, then the generators and discriminators."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from reward_wrappers.features import Standardizer, find_binary_columns
from reward_wrappers.frozen import gating, networks
from reward_wrappers.frozen.settings import FitSettings
from reward_wrappers.kernels.layers import GATE_OFFSET

BATCH_SIZE = 128
POSITIVE_BIT_WEIGHT = 15.0
RECONSTRUCTION_WEIGHT = 10.0
KL_WEIGHT = 0.01
AUTOENCODER_LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.3
DISCRIMINATOR_LEARNING_RATE = 1e-2
GENERATOR_LEARNING_RATE = 5e-4
GENERATED_WEIGHT = 0.2
GENERATOR_STEPS = 5
GENERATOR_BATCH_SIZE = 32
MAX_REPLAY_BATCHES = 200
CHECKPOINT_COUNT = 30
MAX_HELD_OUT_STEPS = 5000
HELD_OUT_NEGATIVES = 8


class Trainer:
    """Fits the multi-level model, or OffGAN if `action_levels` has one column."""

    def __init__(
        self,
        rows: np.ndarray,
        actions: np.ndarray,
        held_out: np.ndarray,
        action_levels: np.ndarray,
        settings: FitSettings,
    ) -> None:
        self.settings = settings
        self.updates = settings.updates or max(600, round(28 * math.sqrt(len(rows))))
        self.rng = torch.Generator().manual_seed(settings.seed)
        self.rows, self.actions = rows, torch.tensor(actions)
        self.standardizer = Standardizer.fit(rows)
        self.is_binary = torch.tensor(find_binary_columns(rows))
        self.training_steps = torch.tensor(np.flatnonzero(~held_out))
        self.held_out_steps = torch.tensor(np.flatnonzero(held_out)[:MAX_HELD_OUT_STEPS])
        self.action_levels = torch.tensor(action_levels.T)
        self.n_actions, self.n_levels = action_levels.shape
        self.is_multi_level = self.n_levels > 1
        self.autoencoder = networks.AutoEncoder(
            rows.shape[1],
            128 if self.is_multi_level else 98,
            (action_levels.max(axis=0) + 1).tolist(),
            self.rng,
        )
        self.generator = networks.Generator(self.n_levels, self.n_actions, self.rng)
        self.discriminator = networks.Discriminator(self.action_levels, self.rng)
        self.replay_batches: list[tuple[Tensor, Tensor]] = []
        real_actions = self.actions[self.held_out_steps]
        self.held_out_actions = [real_actions] + [
            self.sample_other_actions(real_actions) for _ in range(HELD_OUT_NEGATIVES)
        ]

    def run(self) -> None:
        """Train all networks, and keep the checkpoints with the lowest loss on the held-out steps."""
        if self.settings.autoencoder:
            self.train_autoencoder()
        self.train_adversaries()
        if self.settings.calibrate:
            self.calibrate()

    def get_inputs(self, steps: Tensor) -> Tensor:
        """Return the standardised features of these steps."""
        return torch.from_numpy(self.standardizer(self.rows[steps.numpy()]))

    def sample_integers(self, limit: int, count: int) -> Tensor:
        """Draw integers below `limit`."""
        return torch.randint(limit, (count,), generator=self.rng)

    def sample_batch(self) -> tuple[Tensor, Tensor]:
        """Draw features and actions to train on."""
        steps = self.training_steps[self.sample_integers(len(self.training_steps), BATCH_SIZE)]
        return self.get_inputs(steps), self.actions[steps]

    def sample_other_actions(self, actions: Tensor) -> Tensor:
        """Replace each action with one of the others."""
        other_actions = (actions + 1 + self.sample_integers(self.n_actions - 1, len(actions))) % self.n_actions
        if not self.settings.frequent_negatives:
            return other_actions
        frequent_actions = self.actions[
            self.training_steps[self.sample_integers(len(self.training_steps), len(actions))]
        ]
        is_frequent = torch.rand(len(actions), generator=self.rng) < self.settings.frequent_negatives
        return torch.where(is_frequent & (frequent_actions != actions), frequent_actions, other_actions)

    def train_autoencoder(self) -> None:
        """Minimise Eq. 7, or the loss of a VAE for OffGAN."""
        optimizer = _create_optimizer(self.autoencoder.parameters(), AUTOENCODER_LEARNING_RATE, WEIGHT_DECAY)
        inputs, actions = self.get_inputs(self.held_out_steps), self.held_out_actions[0]

        def compute_held_out_loss() -> Tensor:
            states = self.autoencoder.encoder(inputs)[0]
            if self.is_multi_level:
                return self.autoencoder.compute_classification_loss(states, self.action_levels[:, actions])
            return self.compute_reconstruction_loss(states, inputs)

        def update(_: float) -> None:
            _step_optimizer(optimizer, self.compute_autoencoder_loss(*self.sample_batch()))

        self.train_with_checkpoints(self.autoencoder, optimizer, update, compute_held_out_loss)

    def compute_autoencoder_loss(self, inputs: Tensor, actions: Tensor) -> Tensor:
        """Return the loss on one batch."""
        mean, log_variance = self.autoencoder.encoder(inputs, self.settings.dropout)
        states = networks.sample_gaussian((mean, log_variance), self.rng)
        loss = RECONSTRUCTION_WEIGHT * self.compute_reconstruction_loss(states, inputs)
        if self.is_multi_level:
            labels = self.action_levels[:, actions]
            return loss + self.autoencoder.compute_classification_loss(states, labels)
        return loss + KL_WEIGHT * (mean**2 + log_variance.exp() - 1 - log_variance).mean() / 2

    def compute_reconstruction_loss(self, states: Tensor, inputs: Tensor) -> Tensor:
        """Return Eq. 5 for bits, of which few are set, and the squared error for other features."""
        decoded = self.autoencoder.reconstruct(states)
        loss = functional.binary_cross_entropy_with_logits(
            decoded, inputs, pos_weight=inputs.new_tensor(POSITIVE_BIT_WEIGHT), reduction="none"
        )
        if not self.is_binary.all():
            loss = torch.where(self.is_binary, loss, (decoded - inputs) ** 2)
        return loss.mean()

    def train_adversaries(self) -> None:
        """Alternate Eq. 8 and Eq. 9, on one level at a time, then on two, then on all."""
        trained_modules = nn.ModuleList([self.discriminator])
        if not self.settings.autoencoder:
            trained_modules.append(self.autoencoder.encoder)
        optimizer = _create_optimizer(trained_modules.parameters(), DISCRIMINATOR_LEARNING_RATE, WEIGHT_DECAY)
        generator_optimizer = _create_optimizer(self.generator.parameters(), GENERATOR_LEARNING_RATE, WEIGHT_DECAY)
        update_indices = itertools.count()

        def update(progress: float) -> None:
            active_levels = select_active_levels(self.n_levels, progress, next(update_indices))
            if self.settings.generator:
                self.discriminator.requires_grad_(False)
                for _ in range(GENERATOR_STEPS):
                    logits = self.discriminator(*self.generator(GENERATOR_BATCH_SIZE))
                    _step_optimizer(generator_optimizer, functional.softplus(-logits[active_levels]).mean())
                self.discriminator.requires_grad_(True)
            _step_optimizer(optimizer, self.compute_discriminator_losses()[active_levels].sum())

        def compute_held_out_loss() -> Tensor:
            logits = self.compute_held_out_logits()
            return functional.softplus(-logits[0]).mean() + functional.softplus(logits[1:]).mean()

        self.train_with_checkpoints(trained_modules, optimizer, update, compute_held_out_loss)

    def compute_discriminator_losses(self) -> Tensor:
        """Return each level's cross-entropy on one batch; the negatives together weigh as much as the real pairs."""
        inputs, actions = self.sample_batch()
        with torch.set_grad_enabled(not self.settings.autoencoder):
            states = networks.sample_gaussian(self.autoencoder.encoder(inputs, self.settings.dropout), self.rng)
        fake_losses = []  # (weight, loss) pairs
        if self.settings.mismatched:
            mismatched_actions = self.sample_other_actions(actions)
            # A mismatched action is not a negative at a level where it has the demonstrated action's class.
            is_negative = self.action_levels[:, mismatched_actions] != self.action_levels[:, actions]
            losses = functional.softplus(self.discriminator(states, mismatched_actions)) * is_negative
            fake_losses.append((1 - GENERATED_WEIGHT, losses.sum(1) / is_negative.sum(1).clamp(min=1)))
        if self.settings.generator:
            fake_losses.append(
                (GENERATED_WEIGHT, functional.softplus(self.discriminator(*self.generate_fake_pairs())).mean(1))
            )
        real_loss = functional.softplus(-self.discriminator(states, actions)).mean(1)
        return real_loss + sum(weight * loss for weight, loss in fake_losses) / sum(weight for weight, _ in fake_losses)

    @torch.no_grad()
    def generate_fake_pairs(self) -> tuple[Tensor, Tensor]:
        """Return generated pairs: half of them new, and half replayed from earlier generators."""
        states, one_hot = self.generator(BATCH_SIZE // 2)
        self.replay_batches.append((states, one_hot.argmax(-1)))
        actions = self.replay_batches[-1][1]
        replay_index = int(self.sample_integers(len(self.replay_batches), 1))
        replayed_states, replayed_actions = self.replay_batches[replay_index]
        if len(self.replay_batches) > MAX_REPLAY_BATCHES:
            del self.replay_batches[replay_index]
        return torch.cat([states, replayed_states], 1), torch.cat([actions, replayed_actions])

    @torch.no_grad()
    def compute_held_out_logits(self) -> Tensor:
        """Return logits indexed by (real then mismatched, level, step)."""
        states = self.autoencoder.encoder(self.get_inputs(self.held_out_steps))[0]
        return torch.stack([self.discriminator(states, actions) for actions in self.held_out_actions])

    def calibrate(self) -> None:
        """Fit a slope and an offset for each level, so that 0.5 separates real from mismatched pairs.

        Three gates that each pass most real pairs would together reject too many of them.
        """
        logits = self.compute_held_out_logits()
        log_slope = logits.new_zeros(self.n_levels, 1, requires_grad=True)
        offset = logits.new_zeros(self.n_levels, 1, requires_grad=True)
        optimizer = _create_optimizer([log_slope, offset], 0.05, 0.0)
        variants = (gating.AVERAGE, gating.PRODUCT) if self.is_multi_level else (gating.SINGLE_LEVEL,)
        for _ in range(200):
            outputs = (logits * log_slope.exp() + offset).sigmoid().transpose(1, 2).flatten(0, 1)
            # The prior keeps the slope finite when the held-out pairs are separable.
            loss = 1e-3 * (log_slope**2).sum() + 1e-4 * (offset**2).sum()
            for variant in variants:
                scores = variant.combine(apply_gates(outputs, variant.sharpness)).view(len(logits), -1)
                loss = loss + ((1 - scores[0]) ** 2).mean() + (scores[1:] ** 2).mean()
            _step_optimizer(optimizer, loss)
        with torch.no_grad():
            output, slope = self.discriminator.output, log_slope.exp()[..., None]
            output.weight.mul_(slope)
            output.bias.mul_(slope).add_(offset[..., None])

    def train_with_checkpoints(
        self,
        module: nn.Module,
        optimizer: torch.optim.Optimizer,
        update: Callable[[float], None],
        compute_held_out_loss: Callable[[], Tensor],
    ) -> None:
        """Run the updates with a decaying learning rate, and restore the module's best checkpoint."""
        best_loss, best_state = math.inf, None
        learning_rate = optimizer.param_groups[0]["lr"]
        for update_count in range(self.updates):
            optimizer.param_groups[0]["lr"] = learning_rate * min(1, 2 * (1 - update_count / self.updates))
            update(update_count / self.updates)
            if (self.updates - 1 - update_count) % max(1, self.updates // CHECKPOINT_COUNT) == 0:
                with torch.no_grad():
                    loss = float(compute_held_out_loss())
                if loss < best_loss:
                    best_loss, best_state = loss, copy.deepcopy(module.state_dict())
        if best_state is None:
            raise ValueError(
                "fitting diverged: the held-out loss is not finite; check the demonstrations for extreme values"
            )
        module.load_state_dict(best_state)

    @torch.no_grad()
    def export(self) -> tuple[np.ndarray, np.ndarray]:
        """Fuse adjacent linear layers, and return the arrays of a `FrozenModel`."""
        encoder, discriminator = self.autoencoder.encoder, self.discriminator
        input_weights = encoder.hidden.weight.transpose(0, 1).flatten(1)
        input_weights = input_weights / torch.from_numpy(self.standardizer.spread)[:, None]
        bias = encoder.hidden.bias.flatten() - torch.from_numpy(self.standardizer.mean) @ input_weights
        latent_size, joint, output = networks.LATENT_SIZE, discriminator.joint, discriminator.output
        state_weights, action_weights = joint.weight[:, :latent_size], joint.weight[:, latent_size:]
        parts = [
            encoder.heads.weight[..., :latent_size] @ state_weights,
            encoder.heads.bias[..., :latent_size] @ state_weights
            + discriminator.embed_sub_actions(slice(None)) @ action_weights
            + joint.bias,
            output.weight.transpose(1, 2),
            functional.pad(output.bias, (0, networks.DISCRIMINATOR_WIDTH - 1)),
        ]
        return torch.cat([input_weights, bias[None]]).numpy(), torch.cat(parts, 1).numpy()


def select_active_levels(n_levels: int, progress: float, update_index: int) -> list[int]:
    """Return the levels that train in this update: one for a sixth of training, two for a sixth, then all."""
    count = min(n_levels, 1 + int(6 * progress))
    return [(update_index + step) % n_levels for step in range(count)]


def apply_gates(outputs: Tensor, sharpness: float) -> Tensor:
    """Apply Eq. 10 with gradients, for discriminator outputs in columns."""
    rewards = [outputs[:, 0]]
    for output in outputs.T[1:]:
        rewards.append(output * (sharpness * (rewards[-1] + GATE_OFFSET)).sigmoid())
    return torch.stack(rewards, 1)


def _create_optimizer(parameters: Iterable[Tensor], learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
    return torch.optim.AdamW(parameters, learning_rate, (0.5, 0.999), weight_decay=weight_decay, fused=True)


def _step_optimizer(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
