"""Cutting an image into patches, and putting it together again."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from .._checks import integer, integers, numbers
from .._limits import check_memory
from .._typing import Floats, Integers
from ._picture import check_image


def _starts(shape: tuple[int, ...], size: int, stride: int) -> list[Integers]:
    size, stride = integer("size", size), integer("stride", stride)
    if size > min(shape[:2]):
        raise ValueError(
            f"The image of {shape[0]} by {shape[1]} is smaller than a patch of size {size}"
        )
    if stride > size:
        raise ValueError(
            f"stride is {stride}, which would leave gaps between patches of size {size}"
        )
    return [np.r_[np.arange(0, length - size, stride), length - size] for length in shape[:2]]


def extract_patches(image: ArrayLike, size: int = 8, stride: int = 1) -> NDArray[Any]:
    """The square patches, one in each row, flattened by row, column and channel.

    They lie `stride` apart, and the last ones touch the edges, so every pixel is covered.
    """
    pixels = np.atleast_3d(check_image(image))
    rows, columns = _starts(pixels.shape, size, stride)
    check_memory(
        "the patches", len(rows), len(columns), size, size, pixels.shape[2], advice="Raise stride."
    )
    windows = sliding_window_view(pixels, (size, size, pixels.shape[2]))[:, :, 0]
    patches = np.empty((len(rows), len(columns), *windows.shape[2:]), pixels.dtype)
    for band, row in zip(patches, rows, strict=True):  # one copy of them all is deaf to Ctrl-C
        band[:] = windows[row, columns]
    return patches.reshape(len(rows) * len(columns), -1)


def assemble_patches(
    patches: ArrayLike, shape: tuple[int, ...], size: int = 8, stride: int = 1
) -> Floats:
    """The inverse of `extract_patches` for an image of this shape. Overlaps are averaged."""
    sides, values = integers("shape", shape), numbers("patches", patches)
    if len(sides) not in (2, 3):
        raise ValueError(f"shape must be (height, width[, channels]), not {shape}")
    check_memory("an image of this shape", *sides)
    rows, columns = _starts(shape, size, stride)
    channels = sides[2] if len(sides) > 2 else 1
    if values.shape != (expected := (len(rows) * len(columns), size * size * channels)):
        raise ValueError(
            f"patches must have shape {expected} for this image and stride, not {values.shape}"
        )
    values = values.reshape(len(rows), len(columns), size, size, channels)
    # A running mean returns equal values exactly.
    means, counts = np.zeros((*shape[:2], channels)), np.zeros((*shape[:2], 1))
    for down, across in np.ndindex(size, size):
        where = rows[:, None] + down, columns + across
        counts[where] += 1
        means[where] += (values[:, :, down, across] - means[where]) / counts[where]
    return means.reshape(shape)
