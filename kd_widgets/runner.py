"""Drives a run on a worker thread, and holds its state as traits for the views to observe."""

import math
import threading
import time
from numbers import Integral, Real
from typing import Any

import traitlets as t

import kd_engine as kd

_REDRAW_INTERVAL = 0.2  # Faster than 5 Hz, the browser falls behind.
_DECIDE_THE_ANSWER = ("answer", "pick", "required_terms", "banned_terms")


class Runner(t.HasTraits):
    """While the worker lives, only it touches the run. It lives only while there is work to do.

    `snapshot` follows every step. `record` follows at a rate that a browser can draw, and is
    always current once the worker stops.
    """

    status = t.Enum(["ready", "running", "paused", "finished", "failed", "closed"], "ready")
    config = t.Instance(kd.DLGAConfig)
    snapshot = t.Instance(kd.Snapshot, allow_none=True)
    record = t.Instance(kd.Record)
    judged = t.Instance(kd.Result, allow_none=True)  # Set while it is current.
    error = t.Instance(Exception, allow_none=True)
    generations = t.Any(40)
    pace = t.Any(10)

    def __init__(self, search: kd.DLGA, **traits: Any) -> None:
        super().__init__(config=search.config, record=search.record, **traits)
        self.search = search
        self.planned = 0  # The generation at which the run counts as finished.
        self._trained = search  # The last run that was started, for its surrogate.
        self._goal: int | None = None  # The generation that the worker is heading for.
        self._stepping = False
        self._worker: threading.Thread | None = None
        self._changed = threading.Condition()
        self._drawn_at = self._generated_at = -math.inf

    @t.validate("generations")
    def _check_generations(self, proposal: t.Bunch) -> int:
        if not isinstance(proposal.value, Integral) or proposal.value < 1:
            raise ValueError(f"generations={proposal.value!r}: give a whole number, 1 or more.")
        return int(proposal.value)

    @t.validate("pace")
    def _check_pace(self, proposal: t.Bunch) -> float | None:
        pace: Any = proposal.value
        if pace is not None and not (isinstance(pace, Real) and float(pace) > 0):
            raise ValueError(f"pace={pace!r}: give generations a second, or None for full speed.")
        return None if pace is None else float(pace)

    def run(self) -> None:
        with self._changed:
            if self.status in ("ready", "finished"):
                self.planned = self.search.generation + self.generations
            self._head_for(self.planned, stepping=False)

    def step(self) -> None:
        if not self._stepping:
            self.pause()
        with self._changed:
            # Steps asked for faster than they run add up.
            goal = max(self.search.generation, self._goal or 0) + 1
            self.planned = max(goal, self.planned or self.generations)
            self._head_for(goal, stepping=True)

    def pause(self) -> None:
        with self._changed:
            self._goal = None
            self._changed.notify_all()
        self.join()

    def reset(self) -> None:
        self.pause()
        with self._changed:
            self._refuse_if_closed()
            self.search, self.planned = self._trained.restart(self.config), 0
            self.error = self.snapshot = self.judged = None
            self.record = self.search.record
            self.status = "ready"

    def update(self, **changes: Any) -> None:
        with self._changed:
            self._refuse_if_closed()
            config = self.config.replace(**changes)
            if self.status == "ready":
                self.search = self._trained.restart(config)
            else:
                self.search.check(**vars(config))
            rejudge = any(s.name in _DECIDE_THE_ANSWER for s in self.config.differences(config))
            self.config = config
            if self._worker is None:
                self._pass_on_settings()
                self.record = self.search.record
                if rejudge and self.search.generation:
                    self._head_for(self.search.generation, stepping=True)

    def close(self) -> None:
        self.pause()
        self.status = "closed"

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the worker to stop, unless called by it, and tell whether it has."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            with self._changed:
                worker = self._worker
            if worker in (None, threading.current_thread()) or time.monotonic() > deadline:
                return worker is None
            worker.join(0.05)  # In slices, since on Windows a longer wait would not see Ctrl-C.

    def result(self) -> kd.Result | None:
        with self._changed:
            idle = self._worker is None and self.search.generation
            return self.search.result() if idle else None

    def _refuse_if_closed(self) -> None:
        if self.status == "closed":
            raise ValueError("This widget is closed. Make a new KDWidget.")

    def _head_for(self, goal: int, *, stepping: bool) -> None:
        self._refuse_if_closed()
        self._goal, self._stepping, self._trained = goal, stepping, self.search
        self._changed.notify_all()
        if self._worker is None:
            self._worker = threading.Thread(target=self._work, name="kd-widgets", daemon=True)
            self._worker.start()
        self.error = self.judged = None
        self.status = "running"

    def _work(self) -> None:
        try:
            while self._advance():
                pass
        except Exception as error:  # Raised here, it would be invisible in a notebook.
            with self._changed:
                self.error = error
                self._stop("failed")

    def _advance(self) -> bool:
        with self._changed:
            while (delay := self._delay()) > 0:
                self._changed.wait(min(delay, _REDRAW_INTERVAL))
            self._pass_on_settings()
            goal, search = self._goal, self.search
            if goal is None:
                self._stop("paused")
                return False
        snapshot = next(search.steps(max(0, goal - search.generation)), None)
        with self._changed:
            if snapshot is not None:
                self._publish(snapshot)
            elif goal == self._goal and search.config == self.config:
                self.judged = search.result()
                self._stop("finished" if goal >= self.planned else "paused")
                return False
        return True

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
        self._worker, self._goal, self._stepping = None, None, False
        try:
            self._pass_on_settings()
            self._redraw()
        finally:
            # An observer may have restarted, reset or closed the run.
            if self.status == "running" and self._worker is None:
                self.status = status
