"""From a dataset to a surrogate for each of its experiments."""

import copy
from typing import Any

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.surrogate.field import FittedFields
from kd_engine.surrogate.samples import Samples
from kd_engine.surrogate.screening import Screening
from kd_engine.surrogate.training import Loss, Training


class Learning:
    """Screens every experiment, then trains on one after another. Their updates count on."""

    def __init__(self, dataset: PDEDataset, config: DLGAConfig, time_axis: int) -> None:
        self.dataset, self.config, self.time_axis = dataset, config, time_axis
        self.screenings = [
            Screening(experiment, config.seed, enabled=config.drop_outliers)
            for experiment in dataset.experiments
        ]
        self.trainings: list[Training] = []
        self.hurried = False  # Whether the first round of each training has to do.

    @property
    def current(self) -> Training | None:
        return next((training for training in self.trainings if not training.done), None)

    @property
    def started(self) -> list[Training]:
        return [training for training in self.trainings if training.update]

    @property
    def losses(self) -> tuple[Loss, ...]:
        losses, before = [], 0
        for training in self.trainings:
            losses += [loss._replace(update=before + loss.update) for loss in training.losses]
            before += training.update
        return tuple(losses)

    @property
    def kept_update(self) -> int:
        """That of the last experiment that training has reached."""
        started = self.started
        return sum(t.update for t in started[:-1]) + sum(t.kept_update for t in started[-1:])

    def fitted(self) -> FittedFields:
        """On the CPU, since a result may travel to a machine with no GPU."""
        return FittedFields(self.dataset.names, tuple(t.surrogate("cpu") for t in self.trainings))

    def screen(self) -> tuple[int, int]:
        """Take a step, and return how many samples have been checked, of how many."""
        screenings = self.screenings
        if waiting := [screening for screening in screenings if not screening.done]:
            waiting[0].step()
        else:
            self._begin([s.samples(self.config.surrogate_val_ratio) for s in screenings])
        return sum(s.checked for s in screenings), sum(s.total for s in screenings)

    def train(self) -> None:
        """Take a step."""
        if training := self.current:
            training.step()
            training.done |= self.hurried and training.round.start > 0

    def take_over(self, other: "Learning") -> None:
        self.trainings = copy.deepcopy(other.trainings)

    def state(self) -> list[dict[str, Any]]:
        return [
            {"rows": t.samples.rows, "outliers": t.samples.outliers} | t.state()
            for t in self.trainings
        ]

    def restore(self, states: list[dict[str, Any]]) -> None:
        if states:
            pairs = zip(self.dataset.experiments, states, strict=True)
            share = self.config.surrogate_val_ratio
            self._begin([Samples.of(data, s["rows"], share, s["outliers"]) for data, s in pairs])
            for training, state in zip(self.trainings, states, strict=True):
                training.restore(state)

    def _begin(self, samples: list[Samples]) -> None:
        self.trainings = [Training(one, self.config, self.time_axis) for one in samples]
        self.screenings = []
