"""Where the jobs of a search run: on this package's threads, or on a joblib backend."""

import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from . import _core
from ._checks import integer
from ._threads import Job, one_core, run_jobs

Result = TypeVar("Result")
#: Yields how many fits each of its steps has done, and returns its result.
Work = Generator[int, None, Result]


@dataclass(frozen=True)
class Team:
    size: int = 1
    #: The backend that `joblib.parallel_config` has set, unless it is threads.
    backend: Any = None

    @classmethod
    def choose(cls, n_jobs: object) -> "Team":
        """None takes joblib's configured count, or else all the cores."""
        if n_jobs is not None and integer("n_jobs", n_jobs, -(2**31)) == 0:
            raise ValueError("n_jobs must not be 0: give a count, or -1 for all the cores")
        backend = get_active_backend(prefer="threads")[0]
        wanted = get_active_backend()[1] if n_jobs is None else n_jobs
        if type(backend) is not ThreadingBackend:
            return cls(backend.effective_n_jobs(wanted or -1), backend)
        if wanted is not None:
            return cls(min(backend.effective_n_jobs(wanted), cpu_count()))
        is_nested = backend.nesting_level and threading.current_thread() != threading.main_thread()
        return cls(1 if is_nested else _core.max_threads())

    @property
    def shares_memory(self) -> bool:
        return self.backend is None or bool(getattr(self.backend, "supports_sharedmem", False))

    def map(
        self,
        work: Callable[..., Work[Result]],
        arguments: Sequence[tuple[Any, ...]],
        advance: Callable[[int], object] = lambda count: None,
    ) -> list[Result]:
        """`work` of each tuple of arguments. The jobs that run together share the cores."""
        if self.backend is None:
            results: dict[int, Result] = {}

            def job(number: int) -> Job:
                results[number] = yield from _reporting(work(*arguments[number]), advance)

            run_jobs(map(job, range(len(arguments))), self.size)
            return [results[number] for number in range(len(arguments))]

        threads = max(cpu_count() // min(self.size, len(arguments) or 1), 1)
        threads = threads if self.size <= cpu_count() else 1
        is_streamed = getattr(self.backend, "supports_return_generator", False)
        parallel = Parallel(self.size, return_as="generator" if is_streamed else "list")
        finished = []
        for count, result in parallel(delayed(_finish)(work, threads, *each) for each in arguments):
            advance(count)
            finished.append(result)
        return finished


def _reporting(
    work: Work[Result], advance: Callable[[int], object]
) -> Generator[None, None, Result]:
    while True:
        try:
            advance(next(work))
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        yield


def _finish(work: Callable[..., Work[Result]], threads: int, *arguments: Any) -> tuple[int, Result]:
    steps, count = work(*arguments), 0
    with one_core(threads):
        while True:
            try:
                count += next(steps)
            except StopIteration as end:
                return count, end.value
