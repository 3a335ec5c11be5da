"""Training of the surrogate, a short step at a time."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kd_engine.config import DLGAConfig
from kd_engine.surrogate.device import choose_device
from kd_engine.surrogate.field import Surrogate
from kd_engine.surrogate.network import Network
from kd_engine.surrogate.recipes import RECIPES
from kd_engine.surrogate.samples import Samples
from kd_engine.surrogate.spectrum import noise_spectrum

_FIRST_ROUND = 400
_GOOD_ENOUGH = 5e-7  # A validation loss, as a share of the field's variance.
_PATIENCE_SCALE = 8000  # After n updates, a round must have cut the loss by (n / this)².
_MOST_NOISE = 0.3  # A larger loss may be a field that training has yet to get a grip on.
_NOISE_SAMPLES = 20_000  # Correlation that so many do not show is too fine to be learned.
_WILD_GAIN = 10  # Sound training stays under 4.
_MOST_VALIDATED = 4096
_STEP_WORK = 2.5e8  # Samples times weights in one step: some tens of milliseconds.
_PLAIN_STATE = ("update", "best_update", "best_loss", "loss_before_round", "converged", "done")


class Loss(NamedTuple):
    """Mean squared errors over the field's variance. `validation` is NaN if nothing is held out."""

    update: int
    training: float
    validation: float


class Training:
    """Trains in rounds, each twice as long as the last, until one no longer pays."""

    def __init__(self, samples: Samples, config: DLGAConfig, time_axis: int) -> None:
        self.samples, self.config = samples, config
        self.recipe = RECIPES[config.surrogate_optimizer]
        self.rng = np.random.default_rng([config.seed, 1])

        sizes = (samples.coords.shape[1], *config.surrogate_hidden_sizes, samples.values.shape[1])
        batch = min(self.recipe.batch_size, len(samples.coords) - samples.held_out)
        self._work = batch * (len(sizes) - 1) * max(sizes) ** 2
        device = choose_device(config, self._work)

        # Error bars near zero would leave all the weight on a few samples.
        weights = np.maximum(samples.errors, 0.3) ** -2
        arrays = samples.coords, samples.values - samples.scaling.offset, weights / weights.mean(0)
        tensors = [torch.tensor(array, dtype=torch.float32, device=device) for array in arrays]
        self.trained = [tensor[samples.held_out :] for tensor in tensors]
        self.validated = [
            tensor[: samples.held_out or None][:_MOST_VALIDATED] for tensor in tensors
        ]

        self.network = Network.zeros(sizes, config.surrogate_activation, device)
        self.recipe.initialise(self.network, self.rng, time_axis)
        self.gains = self.recipe.gains(self.network)
        self.optimiser = self.recipe.optimiser(self.network.weights)
        self.average = self.network.copy()
        self.best = self.network.copy()

        self.update = 0
        self.round = range(min(_FIRST_ROUND, config.surrogate_max_epochs))
        self.losses: list[Loss] = []
        self.batch_losses: list[float] = []
        self.best_loss = self.loss_before_round = math.inf
        self.best_update = 0
        self.converged = self.done = False

    @property
    def kept_update(self) -> int:
        """The update whose weights `surrogate` has."""
        return self.best_update if self.config.surrogate_restore_best else self.update

    @property
    def between_rounds(self) -> bool:
        return self.update == self.round.start

    @property
    def planned_updates(self) -> int:
        """The updates that training is sure to want, as things stand."""
        if self.done:
            return self.update
        converges = self.config.surrogate_stop_converged
        return self.round.stop if converges else self.config.surrogate_max_epochs

    @property
    def recent_gain(self) -> float:
        """What the last half of a finished round took off the loss, as a share of what is left."""
        halfway = self.update - (self.update + _FIRST_ROUND) / 4
        earlier = (loss.validation for loss in self.losses if loss.update <= halfway)
        learned = self.best_loss < _MOST_NOISE
        return min(earlier, default=math.inf) / self.best_loss - 1 if learned else math.inf

    def surrogate(self, device: str | None = None) -> Surrogate:
        kept = self.best if self.config.surrogate_restore_best else self.network
        return Surrogate(kept.copy(device), self.samples.scaling)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PLAIN_STATE} | {
            "tensors": {
                name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()
            },
            "random": self.rng.bit_generator.state,
            "round": [self.round.start, self.round.stop],
            "losses": np.reshape(self.losses, (-1, 3)),
            "batch_losses": list(self.batch_losses),
        }

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update({name: type(getattr(self, name))(state[name]) for name in _PLAIN_STATE})
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state["tensors"][name]))
        self.rng.bit_generator.state = state["random"]
        self.round, self.optimiser.count = range(*state["round"]), self.update
        self.losses = [Loss(int(update), *rest) for update, *rest in state["losses"].tolist()]
        self.batch_losses = list(state["batch_losses"])

    def _tensors(self) -> dict[str, Tensor]:
        networks = {name: getattr(self, name).weights for name in ("network", "average", "best")}
        return networks | {k: v for k, v in vars(self.optimiser).items() if isinstance(v, Tensor)}

    def step(self) -> None:
        """Make a few updates, never past the end of a round."""
        for _ in range(int(np.clip(_STEP_WORK / self._work, 1, 25))):
            self._update_weights()
            round_over = self.update == self.round.stop
            if round_over or self.update % self.recipe.validate_every == 0:
                self._validate()
            if round_over:
                self._end_round()
            if round_over or self.done:
                break
        # A bounded activation keeps the loss finite while the weights run away.
        if self.losses and self.losses[-1].training > 0.8 and self.network.gain > _WILD_GAIN:
            raise self._divergence()

    def _batch(self) -> list[Tensor]:
        count = len(self.trained[0])
        if count <= self.recipe.batch_size:
            return self.trained
        rows = torch.from_numpy(self.rng.integers(count, size=self.recipe.batch_size))
        rows = rows.to(self.network.weights.device)
        return [tensor.index_select(0, rows) for tensor in self.trained]

    def _update_weights(self) -> None:
        error, gradient = self.network.gradient(*self._batch())
        if not (loss := float(error)) < 1e12:
            raise self._divergence()
        rate = self.config.surrogate_lr * self.recipe.schedule(self.update, self.round)
        self.network.weights.addcmul_(self.optimiser.direction(gradient), self.gains, value=-rate)
        self.update += 1
        self.batch_losses.append(loss)
        self.average.weights.lerp_(self.network.weights, self.recipe.averaging(self.update))

    def _divergence(self) -> ValueError:
        return ValueError(
            f"Training diverged at update {self.update}. Lower surrogate_lr from "
            f"{self.config.surrogate_lr:g}."
        )

    def _validate(self) -> None:
        x, y, weights = self.validated
        loss = float(((self.average(x) - y).square() * weights).mean())
        reported = loss if self.config.surrogate_val_ratio else math.nan
        self.losses.append(Loss(self.update, float(np.mean(self.batch_losses)), reported))
        self.batch_losses.clear()
        if loss < self.best_loss:
            self.best_loss, self.best_update, self.best = loss, self.update, self.average.copy()
        self.done = self.update - self.best_update >= (self.config.surrogate_patience or math.inf)

    def _end_round(self) -> None:
        gain = 1 - self.best_loss / self.loss_before_round
        worthwhile = (self.update / _PATIENCE_SCALE) ** 2
        self.converged = (
            self.best_loss < _GOOD_ENOUGH or gain < worthwhile or self._only_noise_is_left()
        )
        stop = min(self.update + 2 * len(self.round), self.config.surrogate_max_epochs)
        self.round = range(self.update, stop)
        self.loss_before_round = self.best_loss
        self.done |= not self.round or (self.converged and self.config.surrogate_stop_converged)

    def _only_noise_is_left(self) -> bool:
        """Learning correlated noise lowers the validation loss too, but spoils the derivatives."""
        if not (gain := self.recent_gain) < 1:
            return False
        x, y, weights = (tensor[:_NOISE_SAMPLES] for tensor in self.trained)
        residuals = ((self.best(x) - y) * weights.sqrt()).cpu().double().numpy()
        return any(noise_spectrum(x.cpu().numpy(), field, gain) for field in residuals.T)
