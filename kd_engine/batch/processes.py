"""The default executor. loky starts its processes without importing the user's script again."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_IDLE_SECONDS = 30  # So that a worker whose parent was killed does not wait for ever.
# A terminal sends Ctrl-C to the workers too, but stopping them is the sweep's task.
_DEAF = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}


def local_executor(workers: int | None) -> ThreadPoolExecutor:
    """A daemonic process, such as a worker of Dask or multiprocessing, may start no others."""
    daemonic = multiprocessing.current_process().daemon
    return ThreadPoolExecutor(1) if daemonic else LocalProcesses(workers)


class LocalProcesses(ThreadPoolExecutor):
    """Each thread has a pool of one process, since a death breaks every call in a shared pool."""

    def __init__(self, workers: int | None) -> None:
        import loky

        super().__init__(workers or loky.cpu_count(only_physical_cores=True))
        self._pools: dict[int, Any] = {}
        self._guard, self._closed = threading.Lock(), False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def call() -> Any:
            try:
                return self._start(fn, *args, **kwargs).result()
            except BrokenExecutor:  # The death may be no fault of this call: it gets one more try.
                return self._start(fn, *args, **kwargs).result()

        return super().submit(call)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop at once, without waiting for the calls that are running."""
        with self._guard:
            self._closed = True
            while self._pools:
                _end(self._pools.popitem()[1])
        super().shutdown(wait, cancel_futures=True)

    def _start(self, *call: Any, **kwargs: Any) -> Future[Any]:
        import loky

        thread = threading.get_ident()
        with self._guard:
            if self._closed:
                raise BrokenExecutor("The sweep was stopped.")
            if thread in self._pools:
                with suppress(BrokenExecutor):
                    return self._pools[thread].submit(*call, **kwargs)
                _end(self._pools.pop(thread))
            self._pools[thread] = loky.ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, **_DEAF)
            try:
                future = self._pools[thread].submit(*call, **kwargs)
                # At exit both kinds of pool wait for their calls, before `atexit` has its turn.
                # They use this hook, which calls the latest first.
                threading._register_atexit(self.shutdown)  # type: ignore[attr-defined]
            except RuntimeError:  # Python has begun to exit.
                self._closed = True
                _end(self._pools.pop(thread))
                raise
            return future


def _end(pool: Any) -> None:
    """Kill the worker, and wait for the daemon thread that feeds it, which loky leaves running.

    That thread may be stuck sending to the dead worker. It also frees a semaphore as it ends,
    which is reported as leaked if Python exits meanwhile.
    """
    calls = pool._call_queue
    pool.shutdown(kill_workers=True)
    calls._reader.close()
    if calls._thread:
        calls._thread.join(timeout=5)  # A process forked meanwhile would keep the pipe open.
