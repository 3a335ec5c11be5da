"""A run's own saving, at intervals."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from kd_engine.config import DLGAConfig
from kd_engine.saving import archive
from kd_engine.saving.state import RunState


class Checkpoint:
    """It replaces a file only while that holds the same run, at this point or an earlier one."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        seconds: float,
        state: RunState,
        save: Callable[[Path], None],
    ) -> None:
        self._path, self._seconds, self._save = Path(path).expanduser().resolve(), seconds, save
        self._state, self._unsaved, self._due = state, True, 0.0
        self.flush()

    def stepped(self) -> None:
        self._unsaved = True
        if time.monotonic() > self._due:
            self.flush()

    def flush(self) -> None:
        if self._unsaved:
            self._unsaved = False  # So that a full disk is reported once.
            if self._path.exists() and not _is_earlier(self._path, self._state):
                raise ValueError(
                    f"{str(self._path)!r} holds another run, or more of this one, which "
                    "checkpoints would overwrite. Open it with DLGA.load, delete it, or choose "
                    "another name."
                )
            self._save(self._path)
            self._due = time.monotonic() + self._seconds


def _is_earlier(path: Path, state: RunState) -> bool:
    with archive.reading(path) as tree:
        differences = DLGAConfig(**tree["settings"]).differences(state.config)
        saved = tree["generations"]
        return (
            all(setting.resume_safe for setting in differences)
            and _course(saved) == _course(map(vars, state.generations[: len(saved)]))
            and sum(training["update"] for training in tree["trainings"])
            <= sum(training.update for training in state.learning.trainings)
            and archive.digest(tree["data"]) == archive.digest(state.dataset.state())
        )


def _course(generations: Iterable[dict[str, Any]]) -> str:
    """It tells runs apart that differ only in settings that may change on the way."""
    return archive.digest([(g["best_fitness"], g["fitness_quartiles"]) for g in generations])
