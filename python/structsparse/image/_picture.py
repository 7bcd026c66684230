"""A user's image, checked, and restored tile by tile."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._limits import check_memory
from .._progress import progress_bar
from .._typing import Floats

MAX_CHANNELS = 8
#: A tile has at most this many numbers, and is restored with this many more pixels on each side.
TILE_NUMBERS = 800_000
MARGIN = 24

Window = tuple[slice, slice]


def check_image(image: ArrayLike) -> NDArray[Any]:
    if isinstance(image, str | os.PathLike):
        raise TypeError("image must be an array, not a path: read it first, as with PIL.Image.open")
    pixels = np.asarray(image)
    if np.ma.is_masked(image):
        raise ValueError("image has masked pixels: fill them first, with inpaint")
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"image must hold real numbers, not {pixels.dtype}")
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise ValueError(f"image must have shape (height, width[, channels]), not {pixels.shape}")
    check_memory("image", pixels.size)
    return pixels


@dataclass(frozen=True)
class Picture:
    """A channel that is constant, such as an opaque alpha, or a repeat, is not restored anew."""

    original: NDArray[Any]
    #: These have three axes. `mask` is True where observed.
    pixels: NDArray[Any]
    mask: NDArray[np.bool_] | None
    lows: Floats
    highs: Floats
    #: For each channel, the first that equals it, or −1 if it is constant.
    sources: list[int]

    @classmethod
    def check(cls, original: NDArray[Any], mask: NDArray[np.bool_] | None = None) -> "Picture":
        pixels = np.atleast_3d(original)
        if pixels.shape[2] > MAX_CHANNELS:
            raise ValueError(
                f"image has shape {original.shape}: at most {MAX_CHANNELS} channels, last"
            )
        if min(pixels.shape[:2]) < 2:
            raise ValueError(
                f"image has shape {original.shape}, smaller than the least patch of 2 by 2"
            )
        mask = None if mask is None else np.broadcast_to(np.atleast_3d(mask), pixels.shape)
        planes = [
            pixels[..., c] if mask is None else pixels[..., c][mask[..., c]]
            for c in range(pixels.shape[2])
        ]
        if min(plane.size for plane in planes) == 0:
            raise ValueError(
                "mask leaves a channel with no observed pixel: it must be True where observed"
            )
        lows, highs = (
            np.array([extreme(plane) for plane in planes], float) for extreme in (np.min, np.max)
        )
        if not np.isfinite(highs - lows).all():
            raise ValueError(
                "image contains NaN or infinity. To fill them, hide them in the mask of inpaint"
            )

        def is_same(a: int, b: int) -> bool:
            return np.array_equal(planes[a], planes[b]) and (
                mask is None or np.array_equal(mask[..., a], mask[..., b])
            )

        sources = [
            next(a for a in range(b + 1) if a == b or is_same(a, b)) if lows[b] < highs[b] else -1
            for b in range(len(planes))
        ]
        return cls(original, pixels, mask, lows, highs, sources)

    @property
    def channels(self) -> list[int]:
        """Those to restore."""
        return [c for c, source in enumerate(self.sources) if source == c]

    @property
    def extent(self) -> float:
        return float((self.highs - self.lows).max())

    def usual_extent(self) -> float:
        """The range without the few hot or dead pixels."""
        step = 1 + int(np.sqrt(self.pixels.size / 1e6))
        values = self.pixels[::step, ::step] - self.lows
        values = values if self.mask is None else values[self.mask[::step, ::step]]
        usual = float(np.ptp(np.quantile(values, [0.002, 0.998]))) if values.size else 0.0
        return usual if usual > 1e-6 * self.extent else self.extent

    def side(self, grey: int, colour: int) -> int:
        return int(min(grey if len(self.channels) == 1 else colour, *self.pixels.shape[:2]))

    def scaled(self, values: NDArray[Any], mask: NDArray[np.bool_] | None, unit: float) -> Floats:
        """Some of `pixels`, in the channels to restore and this unit, with zeros where hidden."""
        lows = self.lows[self.channels]
        own = values[..., self.channels]
        return np.ascontiguousarray(
            ((own if mask is None else np.where(mask, own, lows)) - lows) / unit, float
        )

    def tile(self, window: Window, unit: float) -> tuple[Floats, Any]:
        mask = None if self.mask is None else self.mask[window][..., self.channels]
        return self.scaled(self.pixels[window], mask, unit), mask

    def sample(self, side: int, count: int, unit: float) -> tuple[Floats, Any]:
        """Random patches, of shape (count, side, side, channels), and their masks."""
        tops, lefts = (length - side + 1 for length in self.pixels.shape[:2])
        chosen = np.random.default_rng(0).choice(
            tops * lefts, min(count, tops * lefts), replace=False
        )
        rows, columns = (start[:, None] + np.arange(side) for start in np.divmod(chosen, lefts))
        where = rows[:, :, None], columns[:, None, :]
        mask = None if self.mask is None else self.mask[where][..., self.channels]
        return self.scaled(self.pixels[where], mask, unit), mask

    def restore(
        self, restore_tile: Callable[[Window], Floats], unit: float, verbose: object
    ) -> NDArray[Any]:
        """An image like the original, in which only what was not observed exactly is replaced."""
        result = np.array(self.pixels, order="C")
        for c, source in enumerate(self.sources):
            if source < 0 and self.mask is not None:
                result[..., c] = result[..., c][self.mask[..., c]][0]
        windows = self._windows() if self.channels else []
        with progress_bar(verbose, "Image", "tile") as progress:
            progress.expect(len(windows))
            for window in windows:
                if self.mask is None or not self.mask[window].all():
                    wide = [
                        slice(max(part.start - MARGIN, 0), part.stop + MARGIN) for part in window
                    ]
                    inner = (
                        slice(part.start - around.start, part.stop - around.start)
                        for part, around in zip(window, wide, strict=True)
                    )
                    self._write(
                        restore_tile((wide[0], wide[1]))[tuple(inner)] * unit, window, result
                    )
                progress.advance(1)
        return result.reshape(self.original.shape)

    def _windows(self) -> list[Window]:
        longest = np.sqrt(TILE_NUMBERS / len(self.channels))
        edges = [
            np.linspace(0, length, int(np.ceil(length / longest)) + 1).astype(int).tolist()
            for length in self.pixels.shape[:2]
        ]
        rows, columns = ([slice(*pair) for pair in pairwise(own)] for own in edges)
        return list(product(rows, columns))

    def _write(self, tile: Floats, window: Window, result: NDArray[Any]) -> None:
        for c, source in enumerate(self.sources):
            if source >= 0:
                values = (tile[..., self.channels.index(source)] + self.lows[c]).clip(
                    self.lows.min(), self.highs.max()
                )
                values = values if result.dtype.kind == "f" else values.round()
                np.copyto(
                    result[window][..., c],
                    values,
                    "unsafe",
                    True if self.mask is None else ~self.mask[window][..., c],
                )
