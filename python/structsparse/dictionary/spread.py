"""Signals in a Dask array. Workers code them, and only sums of their codes' products travel."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from scipy import sparse

from .._lazy import is_dask
from .._matrix import is_sparse
from .._typing import Floats, Integers
from ..blocks.cluster import grid_of
from ..blocks.grid import Call, Grid, Node, Runner, add
from ..blocks.lazy import map_rows
from .coding import Coder
from .learner import DEFAULT_STEPS, Coded, Learner, Schedule
from .signals import Signals, check_mask

#: Online steps run on as many signals as this many blocks for each thread, or as 256 MB if more.
HELD_BLOCKS = 2
HELD_NUMBERS = 2**25
#: A batch draws on this many blocks, or on one for each thread.
MIXED_BLOCKS = 8
#: A task codes at least this many signals.
LEAST_TASK_SIGNALS = 32


@dataclass(frozen=True)
class SpreadSignals(Signals):
    """X is a checked Dask array, and the mask, if any, is one with the same blocks."""

    @classmethod
    def of(cls, X: Any, mask: Any) -> "SpreadSignals":
        if mask is None:
            return cls(X)
        if not is_dask(mask):
            mask = check_mask(mask, X.shape)
            mask = da.from_array(mask if mask.strides[0] else mask[0], name=False)
        if mask.shape not in (X.shape, X.shape[1:]):
            raise ValueError(f"mask has shape {mask.shape}, but must have shape {X.shape}")
        chunks = X.chunks[2 - mask.ndim :]
        return cls(X, da.broadcast_to(mask.rechunk(chunks), X.shape, X.chunks))

    @cached_property
    def grids(self) -> list[Grid]:
        return [grid_of(each) for each in (self.X, self.mask) if each is not None]

    @property
    def runner(self) -> Runner:
        return self.grids[0].runner

    def take(self, rows: Any) -> Signals:
        """Brings a few signals here."""
        return self.whole().take(np.asarray(rows))

    def encode(self, coder: Coder, atoms: Floats, as_sparse: bool) -> Any:
        like: Any = np.zeros((1, len(atoms)))
        return map_rows(
            partial(_encode, coder, atoms.copy(), as_sparse),
            sparse.csr_array(like) if as_sparse else like,
            *(each for each in (self.X, self.mask) if each is not None),
        )

    def objective(self, coder: Coder, atoms: Floats) -> float:
        calls = [
            Call(Signals.objective, piece.signals, coder=coder, atoms=atoms)
            for piece in self._pieces()
        ]
        return float(self.runner.merge(add, [calls], 1)[0])

    def whole(self) -> "SpreadBatch":
        return SpreadBatch(self, self._pieces())

    def batches(
        self, schedule: Schedule, rng: np.random.Generator | None
    ) -> Iterator["SpreadBatch"]:
        """One pass: online steps on a random sample of every block, which the workers hold, and
        then one step on the rest, if there is any. Batches grow, since each is a round trip."""
        rng = rng or np.random.default_rng(schedule.learner.seen)
        orders = [rng.permutation(height) for height in np.diff(self.grids[0].row_starts)]
        threads = self.runner.count_threads()
        share = max(HELD_BLOCKS * threads / len(orders), HELD_NUMBERS / self.X.size)
        sources, rest = self._hold(orders, share)
        width = min(max(threads, MIXED_BLOCKS), len(sources))
        while True:
            for pieces in _deal(sources, width, partial(schedule.next_size, True)):
                count = sum(piece.size for piece in pieces)
                yield SpreadBatch(self, pieces, count * -(-len(sources) // width))
            if not rest or schedule.learner.seen >= DEFAULT_STEPS * schedule.first_size:
                break
        if rest:
            yield SpreadBatch(self, rest)

    def _hold(
        self, orders: Sequence[Integers], share: float
    ) -> tuple[list["_Source"], list["_Piece"]]:
        """The first share of each block's rows in these orders, held, and the others."""
        if share >= 1:
            held = [grid.hold() for grid in self.grids]
            return [_Source(partial(_select, held, i), rows) for i, rows in enumerate(orders)], []
        cuts = [np.split(order, [int(np.ceil(share * len(order)))]) for order in orders]
        samples = [_select(self.grids, i, early) for i, (early, _) in enumerate(cuts)]
        sources = [
            _Source(partial(_select_from, node), np.arange(len(early)))
            for node, (early, _) in zip(
                self.runner.hold(samples, even_here=True), cuts, strict=True
            )
        ]
        return sources, [
            _Piece(_select(self.grids, i, np.sort(late)), late.size)
            for i, (_, late) in enumerate(cuts)
            if late.size
        ]

    def _pieces(self) -> list["_Piece"]:
        return [
            _Piece(_select(self.grids, band.number, band.own), band.places.stop - band.places.start)
            for band, _, _ in self.grids[0].whole_rows(None)
        ]


class _Source(NamedTuple):
    """Signals in a random order. `select` of some of the rows is a node for them."""

    select: Callable[[Integers], Node]
    rows: Integers


class _Piece(NamedTuple):
    signals: Node
    size: int


@dataclass(frozen=True)
class SpreadBatch:
    source: SpreadSignals
    pieces: Sequence[_Piece]
    #: The signals in a run of such batches that draws on every block, if one does not.
    cycle: int = 0

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum([0] + [piece.size for piece in self.pieces])

    def take(self, rows: Integers) -> Signals:
        """Brings a few signals here."""
        wanted, places = np.unique(rows, return_inverse=True)
        by_piece = np.split(wanted, np.searchsorted(wanted, self._starts[1:-1]))
        parts = self.source.runner.run(
            [
                _select_from(piece.signals, own - start)
                for piece, own, start in zip(self.pieces, by_piece, self._starts[:-1], strict=True)
                if own.size
            ]
        )
        blocks = [part.X for part in parts]
        X: Any = (
            sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
            if any(map(is_sparse, blocks))
            else np.concatenate(blocks)
        )
        mask = None if self.source.mask is None else np.concatenate([part.mask for part in parts])
        return Signals(X, mask).take(places)

    def absorb_into(self, learner: Learner, coder: Coder, decay: float) -> Coded:
        if self.source.mask is not None:
            learner.use_masks()
        # With masks each worker moves its own copy of the atoms, so it needs their statistics.
        start = learner if learner.is_masked else (learner.atoms, learner.kind)
        calls = [
            Call(
                _learn, signals, coder=coder, start=start, decay=decay, first=first, total=len(self)
            )
            for (signals, _), first in zip(self.pieces, self._starts[:-1], strict=True)
        ]
        part: _Part = self.source.runner.merge(
            _merge, [calls], learner.curvatures.size + learner.pulls.size
        )[0]
        if learner.is_masked:
            learner.atoms[:], decay = part.atoms, 0
        learner.curvatures = decay * learner.curvatures + part.curvatures
        learner.pulls = decay * learner.pulls + part.pulls
        return part.coded


class _Part(NamedTuple):
    """What some signals add to a learner."""

    curvatures: Floats
    pulls: Floats
    #: With masks, their share of the new atoms.
    atoms: Any
    coded: Coded


def _deal(
    sources: Sequence[_Source], width: int, next_size: Callable[[], int]
) -> Iterator[list[_Piece]]:
    """Batches that draw on about `width` sources each, in turn, so that all end together."""
    mean = np.mean([len(source.rows) for source in sources])
    queue = deque((select, rows, len(rows) / mean) for select, rows in sources)
    while queue:
        size = next_size()
        portion = max(size / width, LEAST_TASK_SIGNALS)
        pieces: list[_Piece] = []
        while queue and (size > 0 or len(pieces) < width):
            select, rows, length = queue.popleft()
            count = min(int(np.ceil(portion * length)), len(rows))
            pieces.append(_Piece(select(rows[:count]), count))
            size -= count
            if count < len(rows):
                queue.append((select, rows[count:], length))
        yield pieces


def _select(grids: Sequence[Grid], number: int, rows: Integers | None) -> Call:
    return Call(Signals.check, *(grid.take(number, rows) for grid in grids))


def _select_from(signals: Node, rows: Integers) -> Call:
    return Call(Signals.take, signals, rows=rows)


def _encode(coder: Coder, atoms: Floats, as_sparse: bool, X: Any, mask: Any = None) -> Any:
    return Signals.check(X, mask).encode(coder, atoms, as_sparse)


def _learn(
    signals: Signals, coder: Coder, start: Any, decay: float, first: int, total: int
) -> _Part:
    share = len(signals) / total
    learner = start.copy() if isinstance(start, Learner) else Learner.start(*start)
    coded = learner.absorb(coder, signals, decay * share)
    worst = coded.worst(len(learner.atoms))
    worst = worst._replace(rows=first + worst.rows)
    return _Part(
        learner.curvatures, learner.pulls, share * learner.atoms if learner.is_masked else 0, worst
    )


def _merge(*parts: _Part) -> _Part:
    curvatures, pulls, atoms, codeds = zip(*parts, strict=True)
    coded = Coded.join(codeds).worst(len(pulls[0]))
    return _Part(add(*curvatures), add(*pulls), add(*atoms), coded)
