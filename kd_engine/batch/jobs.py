"""One run of a sweep: what a worker is sent, and the file that keeps it."""

import io
import re
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.dlga import DLGA
from kd_engine.results.result import Result
from kd_engine.saving.archive import UnreadableRun, digest
from kd_engine.versions import version


@dataclass(frozen=True, eq=False)
class Job:
    """`label` names the dataset. `settings` has the values of those that the sweep varies."""

    label: str
    dataset: PDEDataset
    resample: float | None
    config: DLGAConfig
    generations: int
    settings: dict[str, Any]

    def __dask_tokenize__(self) -> str:
        """Dask takes equal calls for one, so a retry would get the old error or cancellation."""
        return uuid4().hex

    def start(self) -> DLGA:
        data = self.dataset
        if self.resample:
            # Never a point twice: one copy could be held out, and its noise then pass for signal.
            data = data.subsample(round(self.resample * len(data)), self.config.seed)
        return DLGA(data, self.config)

    def fit(self, save: bool) -> tuple[Result, float, bytes]:
        """The saved run comes back as bytes, since a worker may share no disk with the caller."""
        start, saved = time.perf_counter(), io.BytesIO()
        search = self.start()
        list(search.generations(self.generations))
        result, seconds = search.result(), time.perf_counter() - start
        if save:
            search.save(saved)
        return result, seconds, saved.getvalue()

    def file_name(self, data_digest: str) -> str:
        """A name that changes with anything that could change the result."""
        method = [asdict(self.config), self.generations, self.resample, version("kd-widgets")]
        identity = digest([data_digest, method])
        label = re.sub(r"[^\w-]+", "_", self.label)[:40]
        return f"{label}-seed{self.config.seed}-{identity[:16]}.kd"

    def kept(self, path: Path) -> Result | None:
        """The result in a file, or None if the file is missing or was cut short."""
        try:
            search = DLGA.load(path)
        except UnreadableRun:
            return None
        if (search.config, search.generation) != (self.config, self.generations):
            raise ValueError(f"{str(path)!r} has been changed since the sweep. Move or delete it.")
        return search.result()
