"""The driver of many runs: it hands each to an executor, and gathers them as they finish."""

import os
import pickle
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import closing
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kd_engine.batch.jobs import Job
from kd_engine.batch.plan import plan
from kd_engine.batch.processes import local_executor
from kd_engine.batch.tables import EquationCount, Run, TermCount, count_equations, count_terms
from kd_engine.results.result import Result
from kd_engine.results.tables import Table, html
from kd_engine.runtime import deferred_interrupt
from kd_engine.saving.archive import digest

if TYPE_CHECKING:
    import pandas

_ROWS_SHOWN = 30
_MOST_QUEUED, _QUEUED_BYTES = 1000, 10**9  # A cluster holds a copy of the data for each queued run.


def sweep(data: Any, *, verbose: bool = True, **arguments: Any) -> "Sweep":
    """Fit `data` many times. It takes the arguments of `Sweep`, and returns one that has run."""
    return Sweep(data, **arguments).run(verbose)


class Sweep:
    """One run for each dataset, combination of settings and seed. Making it checks them all.

    - `data`: whatever `load` takes, or a list or a dict by name of such, each fitted on its own.
    - `seeds`: a count or a list. `resample`: the share of the points that each seed draws.
    - `vary`: the values to try, by setting. Other keywords are those of `Model`.
    - `folder`: where finished runs are saved, and found again instead of being repeated.
    - `executor`: any `concurrent.futures` one. Unset, `workers` local processes: one a core.

    Drive it from one thread at a time. Any other may read its tables, and call `cancel`.
    """

    def __init__(
        self,
        data: Any,
        *,
        seeds: int | Iterable[int] = 5,
        resample: float | None = None,
        vary: Mapping[str, Iterable[Any]] | None = None,
        folder: str | os.PathLike[str] | None = None,
        executor: Executor | None = None,
        workers: int | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(executor, Executor | None):
            raise ValueError(
                f"executor={executor!r:.80}: give a concurrent.futures.Executor. For Dask, that is "
                "client.get_executor()."
            )
        if workers is not None and (executor or not isinstance(workers, Integral) or workers < 1):
            raise ValueError(f"workers={workers!r}: give 1 or more, and then no executor.")
        self._executor, self._workers = executor, workers
        self._jobs = plan(data, seeds, resample, {} if vary is None else vary, settings)
        self._paths = {} if folder is None else _paths(folder, self._jobs)
        self._runs: dict[Job, Run] = {}
        self._cancelled = threading.Event()

    def run(self, verbose: bool = True) -> Self:
        """Do the runs that have no result yet. Ctrl-C stops it, and keeps the finished ones."""
        from tqdm.auto import tqdm  # In a notebook this loads ipywidgets.

        done = sum(run.result is not None for run in self.runs)
        bar = tqdm(total=self.total, initial=done, unit="run", disable=not verbose)
        try:
            with bar, closing(self.steps()) as steps:
                for _ in steps:
                    bar.update()
        except KeyboardInterrupt:
            warnings.warn(f"Interrupted: {self._status} Call run() to go on.", stacklevel=3)
        else:
            if failed := next((run for run in self.runs if run.error), None):
                warnings.warn(f"{self._status} The first: {failed.failure}", stacklevel=3)
        return self

    def steps(self) -> Generator[Run, None, None]:
        """Do the runs that have no result yet, and yield each as it finishes or fails."""
        self._cancelled = threading.Event()
        return self._steps(self._cancelled)

    def cancel(self) -> None:
        """End the latest `steps` or `run`, from any thread. The finished runs are kept."""
        self._cancelled.set()

    @property
    def total(self) -> int:
        """The number of runs, finished or not."""
        return len(self._jobs)

    @property
    def runs(self) -> Table[Run]:
        """Those that have finished or failed, by dataset, settings and seed."""
        return Table(filter(None, map(self._runs.get, self._jobs)))

    @property
    def equations(self) -> Table[EquationCount]:
        """How often each equation came up, by dataset and left-hand side, commonest first."""
        return count_equations(self.runs)

    @property
    def terms(self) -> Table[TermCount]:
        """How often each term came up, in the same order, with the spread of its coefficient."""
        return count_terms(self.runs)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each run and left-hand side. The index is the run's position in `runs`."""
        import pandas

        rows = [(index, row) for index, run in enumerate(self.runs) for row in run.records()]
        return pandas.DataFrame([row for _, row in rows], [index for index, _ in rows])

    def __repr__(self) -> str:
        return "\n\n".join([self._status, *(f"{title}\n{rows}" for title, rows in self._shown())])

    def _repr_html_(self) -> str:
        tables = (f"<p><b>{title}</b></p>{rows._repr_html_()}" for title, rows in self._shown())
        return f"<p>{html(self._status)}</p>{''.join(tables)}"

    @property
    def _status(self) -> str:
        runs = self.runs
        failed = sum(run.result is None for run in runs)
        note = f", and {failed} failed" if failed else ""
        return f"{len(runs) - failed} of {self.total} runs finished{note}."

    def _shown(self) -> Iterator[tuple[str, Table[Any]]]:
        tables: list[Table[Any]] = [self.equations, self.terms, self.runs]
        for title, rows in zip(("Equations", "Terms", "Runs"), tables, strict=True):
            cut = f" (the first {_ROWS_SHOWN} of {len(rows)})" * (len(rows) > _ROWS_SHOWN)
            if rows:
                yield title + cut, Table(rows[:_ROWS_SHOWN])

    def _steps(self, cancelled: threading.Event) -> Generator[Run, None, None]:
        self._runs = {job: run for job, run in self._runs.items() if run.result}
        for job, path in self._paths.items():
            if job not in self._runs and not cancelled.is_set():
                try:
                    if result := job.kept(path):
                        yield self._record(job, result, path=path)
                except (ValueError, OSError) as error:
                    yield self._record(job, error=error)
        waiting = deque(job for job in self._jobs if job not in self._runs)
        pending: dict[Future[Any], Job] = {}
        executor, room = self._executor or local_executor(self._workers), self._room()
        try:
            while (waiting or pending) and not cancelled.is_set():
                run = None
                with deferred_interrupt():  # Ctrl-C could leave a future locked for ever.
                    if waiting and len(pending) < room:
                        job = waiting.popleft()
                        pending[_submit(executor, job, save=job in self._paths)] = job
                    elif future := next((f for f in pending if f.done()), None):
                        run = self._collect(pending.pop(future), future)
                    else:  # A wait with no timeout would see neither cancel nor Ctrl-C.
                        wait(pending, 0.1, FIRST_COMPLETED)
                if run:
                    yield run
        finally:
            self._abandon(pending)
            if executor is not self._executor:
                executor.shutdown()

    def _room(self) -> int:
        """How many runs the executor may hold at once."""
        sent = {job.dataset for job in self._jobs} if self._executor else ()
        size = max((len(pickle.dumps(dataset)) for dataset in sent), default=1)
        return min(_MOST_QUEUED, 1 + _QUEUED_BYTES // size)

    def _abandon(self, pending: dict[Future[Any], Job]) -> None:
        """Cancel what can be, and keep what has finished but has not been yielded."""
        for future in pending:
            future.cancel()
        for future, job in pending.items():
            if future.done() and not future.cancelled() and not future.exception():
                self._collect(job, future)

    def _collect(self, job: Job, future: Future[Any]) -> Run:
        try:
            result, seconds, saved = future.result()
        except Exception as error:
            return self._record(job, error=error)
        if path := self._paths.get(job):
            try:
                path.write_bytes(saved)  # A file that is cut short is unreadable, and is redone.
            except OSError as error:
                warnings.warn(f"A finished run is kept in memory only: {error}", stacklevel=1)
                path = None
        return self._record(job, result, seconds=seconds, path=path)

    def _record(self, job: Job, result: Result | None = None, **outcome: Any) -> Run:
        if result and job.resample is None:
            result = replace(result, dataset=job.dataset)  # One copy of the data for all its runs.
        self._runs[job] = Run(job.label, job.config.seed, job.settings, result, **outcome)
        return self._runs[job]


def _submit(executor: Executor, job: Job, save: bool) -> Future[Any]:
    try:
        return executor.submit(Job.fit, job, save)
    except Exception as error:  # The executor has closed or broken. Dask's errors are its own.
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


def _paths(folder: str | os.PathLike[str], jobs: list[Job]) -> dict[Job, Path]:
    try:
        (root := Path(folder).expanduser().resolve()).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except (OSError, TypeError) as error:
        raise ValueError(f"folder={folder!r}: give a folder to write in ({error}).") from None
    digests = {dataset: digest(dataset.state()) for dataset in {job.dataset for job in jobs}}
    return {job: root / job.file_name(digests[job.dataset]) for job in jobs}
