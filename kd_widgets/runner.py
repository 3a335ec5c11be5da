"""Drives a run on a worker thread, and holds its state as traits for the views to observe."""

import atexit
import math
import threading
import time
from collections.abc import Callable
from numbers import Real
from typing import Any
from weakref import WeakSet

import traitlets as t

import kd_engine as kd

_REDRAW_INTERVAL = 0.2  # Faster than 5 Hz, the browser falls behind.
_SLICE = 0.05  # Of a wait. On Windows a longer one would not see Ctrl-C.
_DECIDE_THE_ANSWER = ("answer", "pick", "required_terms", "banned_terms")


class Worker(threading.Thread):
    """A thread that is stopped and waited for at exit. Cut off in torch, it would abort Python."""

    def __init__(self, name: str, work: Callable[[], None], stop: Callable[[], None]) -> None:
        super().__init__(target=work, name=name, daemon=True)
        self.stop = stop


@atexit.register
def _end_workers() -> None:
    for thread in threading.enumerate():
        if isinstance(thread, Worker):
            thread.stop()
            thread.join()


class Runner(t.HasTraits):
    """While the worker lives, only it changes the run. It lives only while there is work to do.

    `snapshot` follows every step. `record` follows at a rate that a browser can draw, and is
    always current once the worker stops. Whoever draws the state holds `lock`.
    """

    status = t.Enum(["ready", "running", "paused", "finished", "failed", "closed"], "ready")
    dataset = t.Instance(kd.PDEDataset, allow_none=True)
    config = t.Instance(kd.DLGAConfig)
    snapshot = t.Instance(kd.Snapshot, allow_none=True)
    record = t.Instance(kd.Record)
    judged = t.Instance(kd.Result, allow_none=True)  # Set while it is current.
    error = t.Instance(Exception, allow_none=True)
    refusal = t.Unicode()  # The setting whose entry in the panel was refused.
    generations = t.Any(40)
    pace = t.Any(10)

    def __init__(self, model: kd.Model, pace: float | None) -> None:
        empty = kd.Record((), 0, (), ())
        super().__init__(
            config=model.config, record=empty, generations=model.generations, pace=pace
        )
        self._model, self._deadline = model, math.inf
        self._search: kd.DLGA | None = None
        self._saved: kd.Record | None = None
        self.planned = 0  # The generation at which the run counts as finished.
        self._trained: kd.DLGA | None = None  # The last run that was started, for its surrogate.
        self._goal: int | None = None  # The generation that the worker is heading for.
        self._stepping = False
        self._steps: tuple[int, Any] | None = None  # A goal, and the generator towards it.
        self._worker: Worker | None = None
        self._threads: WeakSet[Worker] = WeakSet()  # Each lives a moment longer than its work.
        self.lock = threading.Condition()
        self._drawn_at = self._generated_at = -math.inf

    @t.validate("generations")
    def _check_generations(self, proposal: t.Bunch) -> int:
        return int(kd.Model(generations=proposal.value).generations)

    @t.validate("pace")
    def _check_pace(self, proposal: t.Bunch) -> float | None:
        pace: Any = proposal.value
        if pace is not None and not (isinstance(pace, Real) and float(pace) > 0):
            raise ValueError(f"pace={pace!r}: give generations a second, or None for full speed.")
        return None if pace is None else float(pace)

    @property
    def search(self) -> kd.DLGA:
        if self._search is None:
            raise ValueError("There are no data yet. Choose some in the Data tab.")
        return self._search

    @property
    def equations(self) -> tuple[kd.Equation, ...]:
        """The best answer so far."""
        if self.judged:
            return tuple(self.judged.equations.values())
        return self.snapshot.equations if self.snapshot else ()

    @property
    def horizon(self) -> int:
        """The generation at which the run, started or not, will count as finished."""
        return self.planned or self.generations

    @property
    def unsaved(self) -> bool:
        """Whether opening another run would lose work, even work that `undo_reset` still has."""
        if self._trained and self.can_undo_reset:
            return self._trained.record != self._saved
        return self.status != "ready" and self.record != self._saved

    def open(self, search: kd.DLGA) -> None:
        """Take up a run, new or saved, in place of the present one."""
        self.pause()
        with self.lock, self.hold_trait_notifications():
            self._refuse_if_closed()
            self._search = self._trained = search
            self._saved = self.record = record = search.record
            self.dataset, self.config = search.dataset, search.config
            self.error = self.judged = None
            self.snapshot = latest = next(reversed(record.generations), None)
            self.planned = latest.total if latest else self.generations * bool(record.losses)
            self.status = "paused" if record.losses else "ready"
        self.conclude()

    def save(self, target: Any, **options: Any) -> None:
        with self.lock:
            while self._working_elsewhere and self.search.config != self.config:
                self.lock.wait(_SLICE)  # The worker takes new settings up between two steps.
            self._pass_on_settings()
            self.search.save(target, **options)
            self._saved = self.record

    def conclude(self) -> None:
        """Have the samples judge a stopped run as it stands."""
        with self.lock:
            generation = self.search.generation
            if self._worker is None and self.search.refined:
                self.judged = self.search.result()
                self._redraw()
                self.status = "finished" if generation >= self.planned else "paused"
            elif self._worker is None and generation:
                self._head_for(generation, stepping=True)

    def judge(self, equation: str) -> kd.Finding:
        with self.lock:
            if self._worker is not None:
                raise ValueError("The run is still going. Pause it, or let it finish.")
            return self.search.judge(equation)

    def run(self) -> None:
        with self.lock:
            if self.status in ("ready", "finished"):
                self.planned = self.search.generation + self.generations
            self._head_for(self.planned, stepping=False)

    def step(self) -> None:
        if not self._stepping:
            self.pause()
        with self.lock:
            # Steps asked for faster than they run add up.
            goal = max(self.search.generation, self._goal or 0) + 1
            self.planned = max(goal, self.horizon)
            self._head_for(goal, stepping=True)

    def pause(self) -> None:
        with self.lock:
            self._goal = None
            self.lock.notify_all()
        self.join()

    def reset(self) -> None:
        self.pause()
        with self.lock:
            self._refuse_if_closed()
            self._search, self.planned = (self._trained or self.search).restart(self.config), 0
            self.error = self.snapshot = self.judged = None
            self.record = self.search.record
            self.status = "ready"

    @property
    def can_undo_reset(self) -> bool:
        return self.status == "ready" and bool(self._trained and self._trained.generation)

    def undo_reset(self) -> None:
        """Take up the run from before `reset` again. It is kept until the next one starts."""
        saved = self._saved
        self.open(self._trained or self.search)
        self._saved = saved

    def update(self, **changes: Any) -> None:
        with self.lock:
            self._refuse_if_closed()
            config = self.config.replace(**changes)
            if self._trained is None:
                self.config = config
                return
            if self.status == "ready":
                self._search = self._trained.restart(config)
            else:
                self.search.check(**vars(config))
            rejudge = any(s.name in _DECIDE_THE_ANSWER for s in self.config.differences(config))
            self.config = config
            if self._worker is None:
                self._pass_on_settings()
                self.record = self.search.record
                if rejudge:
                    self.conclude()

    def close(self) -> None:
        self.pause()
        with self.lock:
            self.status = "closed"

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the worker to stop, unless called by it, and tell whether it has."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with self.lock:
            while self._working_elsewhere:
                if time.monotonic() > deadline:
                    return False
                self.lock.wait(_SLICE)  # This frees the lock even if an observer's caller has it.
            stopped = self._worker is None
            ending = [thread for thread in self._threads if thread != threading.current_thread()]
        for thread in ending if stopped else ():
            thread.join(5)  # It has only to return, unless its observer waits for this thread.
        return stopped

    def result(self) -> kd.Result | None:
        with self.lock:
            idle = self._worker is None and self._search and self.search.generation
            return self.search.result() if idle else None

    @property
    def _working_elsewhere(self) -> bool:
        return self._worker not in (None, threading.current_thread())

    def _refuse_if_closed(self) -> None:
        if self.status == "closed":
            raise ValueError("This widget is closed. Make a new KDWidget.")

    def _head_for(self, goal: int, *, stepping: bool) -> None:
        self._refuse_if_closed()
        self._goal, self._stepping, self._trained = goal, stepping, self.search
        self._deadline = time.monotonic() + (self._model.time_limit or math.inf)
        self.lock.notify_all()
        if self._worker is None:
            self._worker = Worker("kd-widgets", self._work, self._end_with_python)
            self._worker.start()
            self._threads.add(self._worker)
        self.error = self.judged = None
        self.status = "running"

    def _end_with_python(self) -> None:
        with self.lock:
            self.status = "closed"  # First, so that no observer starts it again.
        self.pause()

    def _work(self) -> None:
        """It lets go of the lock only during a step or a wait, so its stop is seen whole."""
        with self.lock:
            try:
                if self._model.checkpoint is not None:
                    self.search.checkpoint(self._model.checkpoint)
                while self._advance():
                    pass
            except Exception as error:  # Raised here, it would be invisible in a notebook.
                self.error = error
                self._stop("failed")

    def _advance(self) -> bool:
        while (delay := self._delay()) > 0:
            self._pass_on_settings()
            self.lock.wait(min(delay, _REDRAW_INTERVAL))
        self._pass_on_settings()
        goal, search = self._goal, self.search
        if goal is None or time.monotonic() > self._deadline:
            if self._steps:  # This writes the checkpoint. Dropping them would hide its error.
                self._steps[1].close()
            self._stop("paused")
            return False
        if self._steps is None or goal != self._steps[0]:
            self._steps = goal, search.steps(max(0, goal - search.generation))
        self.lock.release()
        try:
            snapshot = next(self._steps[1], None)
        finally:
            self.lock.acquire()
        if snapshot is not None:
            self._publish(snapshot)
            return True
        self._steps = None
        if goal != self._goal or search.config != self.config:
            return True
        self.judged = search.result()
        self._stop("finished" if goal >= self.planned else "paused")
        return False

    def _delay(self) -> float:
        """How long the pace holds the next generation back."""
        if self._stepping or self.pace is None or (self._goal or 0) <= self.search.generation:
            return 0
        return self._generated_at + 1 / self.pace - time.monotonic()

    def _pass_on_settings(self) -> None:
        if self.search.config != self.config:
            changed = self.search.config.differences(self.config)
            self.search.update(**{s.name: getattr(self.config, s.name) for s in changed})

    def _publish(self, snapshot: kd.Snapshot) -> None:
        now = time.monotonic()
        if isinstance(snapshot, kd.Generation):
            self._generated_at = now
        self.snapshot = snapshot
        if now - self._drawn_at >= _REDRAW_INTERVAL:
            self._drawn_at = now
            self._redraw()

    def _redraw(self) -> None:
        # Views redraw on this trait, also in phases that leave the record as it was.
        record = self.search.record
        if record == self.record:
            self.notify_change(t.Bunch(name="record", type="change", old=record, new=record))
        self.record = record

    def _stop(self, status: str) -> None:
        self._worker, self._goal, self._steps, self._stepping = None, None, None, False
        self.lock.notify_all()
        try:
            self._pass_on_settings()
            self._redraw()
        finally:
            # An observer may have restarted, reset or closed the run.
            if self.status == "running" and self._worker is None:
                self.status = status
