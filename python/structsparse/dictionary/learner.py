"""A dictionary with the statistics of the signals that it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._typing import Floats, Integers
from .coding import Coder
from .signals import Signals

if TYPE_CHECKING:
    from .spread import SpreadBatch

Batch: TypeAlias = "Signals | SpreadBatch"

ATOM_SETS = {
    "l2": _core.AtomSet.ball,
    "nonnegative": _core.AtomSet.nonnegative_ball,
    "nonnegative-l1": _core.AtomSet.nonnegative_l1_ball,
    "free": _core.AtomSet.anywhere,
}
#: After n signals, those around number i weigh (i/n) to this power. Early codes are poor ones.
FORGETTING = 12
#: Online steps that bring a dictionary close to its optimum.
DEFAULT_STEPS = 300
#: In memory, batches grow to this many times the first. Larger ones save few updates of the atoms.
MOST_GROWTH = 16
#: An atom is dead once this many signals for each atom, or a whole data set, have not used it.
PATIENCE_PER_ATOM = 8
#: Sweeps over the atoms after a whole pass, or a cluster's step. They cost little beside it.
BATCH_SWEEPS = 5


def as_atoms(rows: Floats, kind: str) -> Floats:
    """The rows, moved to the edge of the set where atoms lie. Some may be zero."""
    if kind == "free":
        return rows.copy()
    rows = rows if kind == "l2" else rows.clip(0)
    sizes = np.linalg.norm(rows, 1 if kind == "nonnegative-l1" else 2, axis=1, keepdims=True)
    return np.asarray(rows / np.where(sizes > 0, sizes, 1))


class Coded(NamedTuple):
    """How well some signals were coded."""

    total_error: float
    #: For each atom.
    is_used: Any
    #: Some of the signals, with the worst among them, and their squared errors.
    rows: Integers
    errors: Floats

    @classmethod
    def join(cls, parts: Sequence["Coded"]) -> "Coded":
        if len(parts) == 1:
            return parts[0]
        totals, uses, rows, errors = zip(*parts, strict=True)
        return cls(sum(totals), np.any(uses, axis=0), np.concatenate(rows), np.concatenate(errors))

    def worst(self, count: int) -> "Coded":
        kept = np.argsort(-self.errors, kind="stable")[:count]
        return self._replace(rows=self.rows[kept], errors=self.errors[kept])


@dataclass
class Learner:
    """Its steps change its arrays in place."""

    atoms: Floats
    kind: str
    #: Σ aᵀa. With masks, its diagonal for each feature, shaped like the atoms.
    curvatures: Floats
    #: Σ aᵀx. With masks, x less what the other atoms explain.
    pulls: Floats
    is_masked: bool
    #: Signals since each atom was last used.
    idle: Floats
    seen: int = 0

    @classmethod
    def start(cls, atoms: Floats, kind: str) -> "Learner":
        count = len(atoms)
        return cls(
            np.ascontiguousarray(atoms),
            kind,
            np.zeros((count, count)),
            np.zeros(atoms.shape),
            False,
            np.zeros(count),
        )

    def copy(self) -> "Learner":
        return replace(
            self,
            **{
                name: getattr(self, name).copy()
                for name in ("atoms", "curvatures", "pulls", "idle")
            },
        )

    def step_online(
        self, coder: Coder, batch: Batch, memory: float, n_signals: float = np.inf
    ) -> float:
        """Returns the batch's squared error before the step."""
        count = len(batch)
        decay = min((self.seen / (self.seen + count)) ** FORGETTING, np.exp(-count / memory))
        sweeps, cycle = (1, 0) if isinstance(batch, Signals) else (BATCH_SWEEPS, batch.cycle)
        coded = self._step(coder, batch, decay, sweeps)
        self.seen += count
        self.idle = np.where(coded.is_used, 0, self.idle + count)
        patience = min(max(PATIENCE_PER_ATOM * len(self.atoms), cycle), n_signals)
        self._revive(self.idle >= patience, batch, coded)
        return coded.total_error

    def step_in_batch(self, coder: Coder, signals: Batch) -> float:
        """Codes all the signals, and then fits the atoms to those codes alone."""
        coded = self._step(coder, signals, 0.0, BATCH_SWEEPS)
        self.seen = len(signals)
        self._revive(~coded.is_used, signals, coded)
        return coded.total_error

    def use_masks(self) -> None:
        """Turns the statistics into their form for masks, if they are not in it."""
        if not self.is_masked:
            diagonal = self.curvatures.diagonal()[:, None]
            self.pulls += diagonal * self.atoms - self.curvatures @ self.atoms
            self.curvatures, self.is_masked = np.tile(diagonal, self.atoms.shape[1]), True

    def absorb(self, coder: Coder, signals: Signals, decay: float) -> Coded:
        """Adds to the statistics, after multiplying them by `decay`."""
        if signals.mask is not None:
            self.use_masks()
        parts = []
        for rows, block in signals.blocks():
            if self.is_masked and block.mask is None:
                block = replace(block, mask=np.ones(block.X.shape, bool))
            native = block.native()
            codes = coder.codes(native, self.atoms)
            statistics = decay if rows.start == 0 else 1.0, self.curvatures, self.pulls
            if self.is_masked:
                _core.update_masked_atoms(
                    native, codes, ATOM_SETS[self.kind], *statistics, self.atoms
                )
            else:
                _core.accumulate(native, codes, *statistics)
            errors = codes.squared_errors
            is_used = codes.used(len(self.atoms))
            own = np.arange(rows.start, rows.start + len(block))
            parts.append(Coded(float(errors.sum()), is_used, own, errors))
        return Coded.join(parts)

    def _step(self, coder: Coder, batch: Batch, decay: float, sweeps: int) -> Coded:
        if isinstance(batch, Signals):
            coded = self.absorb(coder, batch, decay)
        else:
            coded = batch.absorb_into(self, coder, decay)
        if not self.is_masked:
            _core.update_atoms(
                self.curvatures, self.pulls, ATOM_SETS[self.kind], sweeps, self.atoms
            )
        return coded

    def _revive(self, is_dead: Any, batch: Batch, coded: Coded) -> None:
        """Dead atoms become the signals that were coded worst."""
        if not is_dead.any():
            return
        worst = coded.worst(int(is_dead.sum()))
        filler = self.atoms.mean(axis=0) * (self.kind == "free")
        fresh = as_atoms(batch.take(worst.rows).filled(filler), self.kind)
        fresh = fresh[fresh.any(axis=1) & (worst.errors > 0)]
        dead = np.flatnonzero(is_dead)[: len(fresh)]
        self.atoms[dead] = fresh
        if not self.is_masked:
            self.curvatures[:, dead] = 0
        self.curvatures[dead] = self.pulls[dead] = self.idle[dead] = 0


@dataclass(frozen=True)
class Schedule:
    """The sizes of a learner's batches."""

    learner: Learner
    first_size: int
    memory: float
    grows: bool

    def next_size(self, is_round_trip: bool = False) -> int:
        """A step can take half of the signals that the learner remembers, at little loss."""
        half = int(min(self.learner.seen / FORGETTING, self.memory) / 2)
        if is_round_trip:
            return max(self.first_size, half)
        steps = min(half // self.first_size, MOST_GROWTH) if self.grows else 1
        return max(steps, 1) * self.first_size
