"""Quick refusals of requests that cannot fit."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

#: BLAS counts in 32-bit integers.
MAX_SIDE = 2**31 - 1
#: The most nodes of a tree, or members of all the groups: 4 GB of indices.
MAX_ENTRIES = 500_000_000
#: Any fit keeps at least this many numbers for each row and each column of X.
NUMBERS_PER_LINE = 4
#: Two sizes within this factor of 1 can be multiplied and squared without overflow.
MAX_SCALE = 1e70
#: The same for values that are only squared and summed.
MAX_VALUE = 1e140


def find_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The machine's bytes, or a container's under either version of Linux's control groups."""
    files = cgroup / "memory.max", cgroup / "memory/memory.limit_in_bytes"
    texts = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    limits = [int(text) for text in texts if text.isdigit()]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


MEMORY_BYTES = find_memory()


def check_limit(what: str, count: int, limit: int, advice: str = "") -> int:
    """Returns the count of `what`, if it is within the limit."""
    if count > limit:
        raise ValueError(f"{what}: {count:,} is beyond the limit of {limit:,}. {advice}".strip())
    return count


def check_memory(what: str, *shape: int, advice: str = "") -> None:
    """Refuses an array of doubles of this shape that is larger than the memory."""
    megabytes = 8 * math.prod(map(int, shape)) // 10**6
    check_limit(f"The memory for {what}, in MB", megabytes, MEMORY_BYTES // 10**6, advice)


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    """A sparse or broadcast matrix can have any shape at no cost, until it is used."""
    check_limit(f"The longest side of {name}", max(shape, default=0), MAX_SIDE)
    check_memory(f"the rows and columns of {name}", NUMBERS_PER_LINE, sum(shape))


def check_scale(name: str, sizes: ArrayLike, limit: float = MAX_SCALE) -> None:
    """Each size must be 0, or within a factor of `limit` of 1."""
    sizes = np.asarray(sizes)
    if ((sizes > limit) | ((sizes > 0) & (sizes < 1 / limit))).any():
        raise ValueError(
            f"The scale of {name} is outside the limits of {1 / limit:g} to {limit:g}: rescale it"
        )
