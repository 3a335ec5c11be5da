"""The conditions under which one step of a run executes."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Real

import torch
from threadpoolctl import ThreadpoolController

# Thread counts belong to the process, so runs on different threads take turns.
_TURN = threading.RLock()


@contextmanager
def atomic_step() -> Iterator[None]:
    """Run a short step whole, on one thread, and leave the process's settings as found.

    The matrices are too small to gain from more threads, and with one thread the results do not
    depend on the number of cores.
    """
    with deferred_interrupt(), _TURN, _blas().limit(limits=1), _plain_torch():
        yield


@contextmanager
def _plain_torch() -> Iterator[None]:
    """The caller may have autocast on, which would round derivatives to two or three digits."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            torch.inference_mode(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
        ):
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def deferred_interrupt() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that it never leaves state half written."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    received = []
    signal.signal(signal.SIGINT, lambda *arguments: received.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(*received[0])


def check_seconds(name: str, seconds: float | None) -> float:
    """A length of time, which is endless if None."""
    if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
        raise ValueError(f"{name}={seconds!r}: give a number of seconds above zero.")
    return math.inf if seconds is None else float(seconds)
