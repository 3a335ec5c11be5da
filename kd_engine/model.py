"""The one-call interface, with the habits of scikit-learn."""

import os
import warnings
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from kd_engine.config import DLGAConfig
from kd_engine.dlga import DLGA
from kd_engine.results.result import Result
from kd_engine.runtime import check_seconds
from kd_engine.saving.archive import File, digest

_OWN = ("algorithm", "generations", "verbose", "time_limit", "checkpoint")
_HURRIED_GENERATIONS = 5


class NotFittedError(ValueError, AttributeError):
    """A fitted attribute was read before `fit`."""


class Model:
    """Finds a dataset's equation. Any `DLGAConfig` field is a keyword, and overrides `config`.

    `fit` stops after `time_limit` seconds. It saves the run to the file `checkpoint` as it goes,
    and carries on from that file if it holds the same run.
    """

    def __init__(
        self,
        algorithm: str = "dlga",
        generations: int = 40,
        *,
        config: DLGAConfig | None = None,
        verbose: bool = True,
        time_limit: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(algorithm, str):
            raise ValueError("Model takes settings, and fit takes the data: Model().fit(dataset).")
        if algorithm != "dlga":
            raise ValueError(f"algorithm={algorithm!r} is not available. Use algorithm='dlga'.")
        if not isinstance(generations, Integral) or generations < 1:
            raise ValueError(f"generations={generations!r}: give a whole number, 1 or more.")
        if not isinstance(config, DLGAConfig | None):
            raise ValueError(f"Expected a DLGAConfig, not {config!r:.80}. Use DLGAConfig(...).")
        check_seconds("time_limit", time_limit)
        if not isinstance(checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint={checkpoint!r}: give a path, such as 'run.kd'.")
        self.algorithm = algorithm
        self.time_limit: float | None = time_limit
        self.checkpoint: str | os.PathLike[str] | None = checkpoint
        self.generations: int = generations
        self.verbose: bool = verbose
        self.config: DLGAConfig = (config or DLGAConfig()).replace(**settings)
        self._search: DLGA | None = None
        self._stand_in: DLGA | None = None

    def start(self, dataset: Any) -> DLGA:
        """The run that `fit` would drive: a new one, or that of the checkpoint."""
        search = DLGA(dataset, self.config)
        if self.checkpoint is not None:
            if Path(self.checkpoint).expanduser().exists():
                search = self._resumed(search, DLGA.load(self.checkpoint))
            search.checkpoint(self.checkpoint)
        return search

    def fit(self, dataset: Any) -> Self:
        """Fit a dataset, or whatever `load` takes. After Ctrl-C, `algorithm_` holds the run."""
        from tqdm.auto import tqdm  # In a notebook this loads ipywidgets.

        search = self.start(dataset)
        self._search, self._stand_in = search, None
        remaining = max(0, self.generations - search.generation)
        layout = "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
        with tqdm(total=1, disable=not self.verbose, bar_format=layout, miniters=0) as bar:
            for snapshot in search.steps(remaining, self.time_limit):
                if self.verbose:
                    bar.total = snapshot.total
                    bar.set_description_str(snapshot.phase, refresh=False)
                    bar.set_postfix_str(str(snapshot.equation or ""), refresh=False)
                    bar.update(snapshot.done - bar.n)
        if not search.refined:
            self._stand_in = None if search.generation else search.cut_short()
            warnings.warn(
                f"The time limit of {self.time_limit:g} s stopped the run after "
                f"{search.generation} generations. result_ is the best so far, and algorithm_ can "
                "go on.",
                stacklevel=2,
            )
        return self

    @property
    def algorithm_(self) -> DLGA:
        """The run, with its record. It can be taken further."""
        if self._search is None:
            raise NotFittedError("This model is not fitted yet. Call fit(dataset) first.")
        return self._search

    @property
    def result_(self) -> Result:
        if self._stand_in and not self.algorithm_.generation:
            list(self._stand_in.generations(_HURRIED_GENERATIONS - self._stand_in.generation))
            return self._stand_in.result()
        return self.algorithm_.result()

    @property
    def best_score_(self) -> float:
        """The lowest fitness found."""
        return self.result_.best_fitness

    @property
    def best_expr_(self) -> str:
        """The recommended equation, as text."""
        return self.result_.equation.text()

    def save(self, file: File) -> None:
        """Write the run, which `DLGA.load` opens."""
        self.algorithm_.save(file)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OWN} | asdict(self.config)

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next `fit`."""
        current = self.get_params() | (asdict(params["config"]) if params.get("config") else {})
        fitted = {"_search": self._search, "_stand_in": self._stand_in}
        vars(self).update(vars(Model(**current | params)) | fitted)
        return self

    def __repr__(self) -> str:
        defaults = Model().get_params()
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k]]
        return f"Model({', '.join(changed)})"

    def _resumed(self, fresh: DLGA, saved: DLGA) -> DLGA:
        other = [s.name for s in saved.config.differences(self.config) if not s.resume_safe]
        if other or digest(saved.dataset.state()) != digest(fresh.dataset.state()):
            raise ValueError(
                f"The checkpoint {str(self.checkpoint)!r} holds a run with other "
                f"{', '.join(other) or 'data'}. Choose another name, or delete the file."
            )
        saved.update(**asdict(self.config))
        return saved
