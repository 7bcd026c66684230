"""Keeping BLAS to one thread, and spreading jobs over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from . import _core

Result = TypeVar("Result")


def _set_threads(library: Any, count: int) -> None:
    """threadpoolctl lets one thread own OpenBLAS's count, and silently ignores all the others."""
    disown = getattr(library, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    library.set_num_threads(count)
    disown(force=True)


class _SerialBlas:
    """A context in which BLAS uses one thread, so that its pool does not spin against OpenMP's.

    The limit is process-wide, so it is lifted only when the last holder leaves.
    """

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock = threading.Lock()
        self._holders = 0
        self._saved: list[tuple[Any, int]] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                counts = [(library, library.num_threads) for library in self._libraries]
                self._saved = [(library, count) for library, count in counts if count != 1]
                for library, _ in self._saved:
                    _set_threads(library, 1)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders = max(self._holders - 1, 0)
            if self._holders == 0:
                self._restore()

    def _restore(self) -> None:
        for library, count in self._saved:
            _set_threads(library, count)
        self._saved = []

    def _start_afresh(self) -> None:
        """The threads that held the limit, or the lock, do not exist in a forked child."""
        self._lock = threading.Lock()
        self._holders = 0
        self._restore()


serial_blas = _SerialBlas()


@contextmanager
def one_core(threads: int = 1) -> Iterator[None]:
    """For a task that runs beside others: holds this thread's loops to one core, or `threads`."""
    before = _core.max_threads()
    _core.set_max_threads(min(threads, before))
    try:
        with serial_blas:
            yield
    finally:
        _core.set_max_threads(before)


#: Work in steps. It may move to another thread between two of them.
Job = Iterator[None]


def run_jobs(jobs: Iterable[Job], most: int) -> None:
    """Runs up to `most` jobs at once, which share the cores. The first error stops them all."""
    queue, threads = deque(jobs), _core.max_threads()
    workers = min(most, len(queue))
    if workers <= 1:
        for job in queue:
            deque(job, maxlen=0)
        return

    crew = _core.Crew()
    errors: list[BaseException] = []

    def work() -> None:
        crew.join(max(threads // workers, 1))
        try:
            while not errors and (job := _pop(queue)):
                for _ in job:
                    # The last few jobs take turns, so that they end together: five folds keep two
                    # cores busy. Earlier ones run through, so that few hold memory at once.
                    if errors or 0 < len(queue) <= workers + 1:
                        queue.append(job)
                        break
        except BaseException as error:
            errors.append(error)
            crew.cancel()

    team = [threading.Thread(target=work) for _ in range(workers)]
    try:
        for thread in team:
            thread.start()
        for thread in team:
            while thread.is_alive():
                thread.join(0.05)  # a signal that another thread receives does not end a wait
    except BaseException as error:
        errors.insert(0, error)
        crew.cancel()
        for thread in team:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]


def _pop(queue: deque[Job]) -> Job | None:
    try:
        return queue.popleft()
    except IndexError:
        return None


def interruptibly(decompose: Callable[[Any], Result], matrix: Any) -> Result:
    """Calls one of `numpy.linalg`'s functions, deaf to Ctrl-C, on a thread that can be left."""
    if matrix.size * min(matrix.shape) < 10**8:
        return decompose(matrix)
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(decompose(matrix))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not wait([future], 0.05).done:
        pass
    return future.result()
