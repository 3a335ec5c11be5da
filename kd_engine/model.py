"""The one-call interface, with the habits of scikit-learn."""

from dataclasses import asdict
from numbers import Integral
from typing import Any, Self

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.dlga import DLGA
from kd_engine.results.result import Result


class NotFittedError(ValueError, AttributeError):
    """A fitted attribute was read before `fit`."""


class Model:
    """Finds a dataset's equation. Any `DLGAConfig` field is a keyword, and overrides `config`."""

    def __init__(
        self,
        algorithm: str = "dlga",
        generations: int = 40,
        *,
        config: DLGAConfig | None = None,
        verbose: bool = True,
        **settings: Any,
    ) -> None:
        if algorithm != "dlga":
            raise ValueError(f"algorithm={algorithm!r} is not available. Use algorithm='dlga'.")
        if not isinstance(generations, Integral) or generations < 1:
            raise ValueError(f"generations={generations!r}: give a whole number, 1 or more.")
        if not isinstance(config, DLGAConfig | None):
            raise ValueError(f"Expected a DLGAConfig, not {config!r:.80}. Use DLGAConfig(...).")
        self.algorithm = algorithm
        self.generations: int = generations
        self.verbose: bool = verbose
        self.config: DLGAConfig = (config or DLGAConfig()).replace(**settings)
        self._search: DLGA | None = None

    def fit(self, dataset: PDEDataset) -> Self:
        """Run from the start. After Ctrl-C, `algorithm_` holds the run as far as it got."""
        from tqdm.auto import tqdm  # In a notebook this loads ipywidgets.

        self._search = DLGA(dataset, self.config)
        layout = "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
        with tqdm(total=1, disable=not self.verbose, bar_format=layout, miniters=0) as bar:
            for snapshot in self._search.steps(self.generations):
                if self.verbose:
                    bar.total = snapshot.total
                    bar.set_description_str(snapshot.phase, refresh=False)
                    bar.set_postfix_str(str(snapshot.equation or ""), refresh=False)
                    bar.update(snapshot.done - bar.n)
        return self

    @property
    def algorithm_(self) -> DLGA:
        """The run, with its record. It can be taken further."""
        if self._search is None:
            raise NotFittedError("This model is not fitted yet. Call fit(dataset) first.")
        return self._search

    @property
    def result_(self) -> Result:
        return self.algorithm_.result()

    @property
    def best_score_(self) -> float:
        """The lowest fitness found."""
        return self.result_.best_fitness

    @property
    def best_expr_(self) -> str:
        """The recommended equation, as text."""
        return self.result_.equation.text()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("algorithm", "generations", "verbose")}
        return own | asdict(self.config)

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next `fit`."""
        current = self.get_params() | (asdict(params["config"]) if params.get("config") else {})
        vars(self).update(vars(Model(**current | params)), _search=self._search)
        return self

    def __repr__(self) -> str:
        defaults = Model().get_params()
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k]]
        return f"Model({', '.join(changed)})"
