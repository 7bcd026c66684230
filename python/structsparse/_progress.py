"""The progress bar."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ._checks import integer


@dataclass(frozen=True)
class Progress:
    #: Counts fits that have been done, from any thread.
    advance: Callable[[int], object]
    #: Counts fits that are still to come.
    expect: Callable[[int], object]


SILENT = Progress(lambda count: None, lambda count: None)


@contextmanager
def progress_bar(verbose: object, description: str, unit: str = "fit") -> Iterator[Progress]:
    """`verbose` is a flag, or as in scikit-learn, a level from 0."""
    if not (verbose if isinstance(verbose, bool | np.bool_) else integer("verbose", verbose, 0)):
        yield SILENT
        return
    from tqdm import tqdm

    lock = threading.Lock()
    with tqdm(total=0, desc=description, unit=unit) as bar:

        def advance(count: int) -> None:
            with lock:
                bar.update(count)

        def expect(count: int) -> None:
            bar.total = (bar.total or 0) + count

        yield Progress(advance, expect)
