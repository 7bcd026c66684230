"""The answers to what the core's solvers ask of a matrix in blocks."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._typing import Floats, Integers, Reading
from . import tasks
from .grid import Band, Call, Grid, add
from .held import HeldColumns


def _within(reading: Reading, band: Band, columns: slice) -> Reading:
    """Centres and scales that change nothing do not travel."""
    centers, scales = reading[1][columns], reading[2][columns]
    return (
        band.own,
        centers[: centers.any() * len(centers)],
        scales[: (scales != 1).any() * len(scales)],
    )


class BlockedMatrix:
    """Each method is one pass over the blocks. Vectors are the rows of their arrays."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        #: The entries stored in each column, or nothing for dense blocks. Set by `moments`.
        self.counts = np.empty(0, np.intp)
        self._known_moments: dict[bytes, tuple[Floats, Floats, Floats]] = {}

    def moments(self, rows: Integers, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Means, variances and centres. Cross-validation asks for the same ones many times."""
        key = hashlib.sha256(rows.data).digest() + hashlib.sha256(weights.data).digest()
        if key not in self._known_moments:
            self._known_moments[key] = self._find_moments(rows, weights)
        return self._known_moments[key]

    def _find_moments(self, rows: Integers, weights: Floats) -> tuple[Floats, Floats, Floats]:
        is_first = not self._known_moments
        bands = {band.number: band for band in self.grid.row_bands(rows)}
        for number in range(len(self.grid.blocks) if is_first else 0):  # to check and count them
            bands.setdefault(number, Band(number, slice(0), rows[:0]))
        is_even = np.ptp(weights) == 0
        groups = [
            [
                Call(
                    tasks.moments,
                    self.grid.blocks[band.number][j],
                    rows=band.own,
                    weights=weights[0] if is_even else weights[band.places],
                    is_first=is_first,
                )
                for band in bands.values()
            ]
            for j in range(len(self.grid.column_starts) - 1)
        ]
        parts = self.grid.runner.merge(tasks.merge_moments, groups, 3 * self.grid.widest)
        means, variances, is_centered, counts = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("means", "variances", "is_centered", "counts")
        )
        if is_first and any(part.has_sparse_block for part in parts):
            self.counts = counts
        return means, variances, np.where(is_centered, means, 0)

    def correlate(self, vectors: Floats, reading: Reading) -> Floats:
        bands = list(self.grid.row_bands(reading[0]))
        parts = [np.ascontiguousarray(vectors[:, band.places]) for band in bands]
        groups = [
            [
                Call(
                    tasks.correlate,
                    self.grid.blocks[band.number][j],
                    vectors=part,
                    reading=_within(reading, band, columns),
                )
                for band, part in zip(bands, parts, strict=True)
            ]
            for j, columns in enumerate(self.grid.column_slices())
        ]
        return np.concatenate(
            self.grid.runner.merge(add, groups, len(vectors) * self.grid.widest), axis=1
        )

    def multiply(self, coefficients: Floats, reading: Reading) -> Floats:
        groups = [
            [
                Call(
                    tasks.multiply,
                    self.grid.blocks[band.number][j],
                    coefficients=coefficients[:, columns],
                    reading=_within(reading, band, columns),
                )
                for j, columns in enumerate(self.grid.column_slices())
            ]
            for band in self.grid.row_bands(reading[0])
        ]
        return np.concatenate(
            self.grid.runner.merge(add, groups, len(coefficients) * self.grid.tallest), axis=1
        )

    def gram(self, reading: Reading, weights: Floats, targets: Floats) -> Floats:
        """[X Y]ᵀ·diag(weights)·[X Y], for dense blocks."""
        calls = [
            Call(
                tasks.gram,
                rows,
                reading=(own, *reading[1:]),
                weights=weights[band.places],
                targets=targets[:, band.places],
            )
            for band, rows, own in self.grid.whole_rows(reading[0])
        ]
        return np.asarray(
            self.grid.runner.merge(add, [calls], (self.grid.shape[1] + len(targets)) ** 2)[0]
        )

    def gather(self, reading: Reading, features: Integers) -> list[tuple[int, Integers, Any]]:
        """Pieces of standardised columns, each with its first row and its places in `features`."""
        pieces = [
            (band.places.start, slots, call)
            for band in self.grid.row_bands(reading[0])
            for slots, call in self.pieces(reading, features, band)
        ]
        values = self.grid.runner.run([call for _, _, call in pieces])
        return [(first, slots, own) for (first, slots, _), own in zip(pieces, values, strict=True)]

    def hold(self, reading: Reading) -> HeldColumns:
        return HeldColumns(self, reading)

    def pieces(
        self, reading: Reading, features: Integers, band: Band
    ) -> Iterator[tuple[Integers, Call]]:
        for j, columns in enumerate(self.grid.column_slices()):
            slots = np.flatnonzero((features >= columns.start) & (features < columns.stop))
            if slots.size:
                call = Call(
                    tasks.gather,
                    self.grid.blocks[band.number][j],
                    reading=_within(reading, band, columns),
                    features=features[slots] - columns.start,
                    as_sparse=self.counts.size > 0,
                )
                yield slots, call
