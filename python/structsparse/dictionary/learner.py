"""A dictionary with the statistics of the signals that it has seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._typing import Floats
from .coding import Coder
from .signals import Signals

ATOM_SETS = {
    "l2": _core.AtomSet.ball,
    "nonnegative": _core.AtomSet.nonnegative_ball,
    "nonnegative-l1": _core.AtomSet.nonnegative_l1_ball,
    "free": _core.AtomSet.anywhere,
}
#: After n signals, those around number i weigh (i/n) to this power. Early codes are poor ones.
FORGETTING = 12
#: An atom is dead once this many signals for each atom, or a whole data set, have not used it.
PATIENCE_PER_ATOM = 8
#: Sweeps over the atoms after a pass of the batch scheme. They cost little beside the coding.
BATCH_SWEEPS = 5


def as_atoms(rows: Floats, kind: str) -> Floats:
    """The rows, moved to the edge of the set where atoms lie. Some may be zero."""
    if kind == "free":
        return rows.copy()
    rows = rows if kind == "l2" else rows.clip(0)
    sizes = np.linalg.norm(rows, 1 if kind == "nonnegative-l1" else 2, axis=1, keepdims=True)
    return np.asarray(rows / np.where(sizes > 0, sizes, 1))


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
        self, coder: Coder, batch: Signals, memory: float, n_signals: float = np.inf
    ) -> float:
        """Returns the batch's squared error before the step."""
        decay = min(
            (self.seen / (self.seen + len(batch))) ** FORGETTING, np.exp(-len(batch) / memory)
        )
        errors, is_used = self._absorb(coder, batch, decay)
        if not self.is_masked:
            _core.update_atoms(self.curvatures, self.pulls, ATOM_SETS[self.kind], 1, self.atoms)
        self.seen += len(batch)
        self.idle = np.where(is_used, 0, self.idle + len(batch))
        self._revive(
            self.idle >= min(PATIENCE_PER_ATOM * len(self.atoms), n_signals), batch, errors
        )
        return float(errors.sum())

    def step_in_batch(self, coder: Coder, signals: Signals) -> float:
        """Codes all the signals, and then fits the atoms to those codes alone."""
        results = [
            self._absorb(coder, block, float(rows.start > 0)) for rows, block in signals.blocks()
        ]
        if not self.is_masked:
            _core.update_atoms(
                self.curvatures, self.pulls, ATOM_SETS[self.kind], BATCH_SWEEPS, self.atoms
            )
        self.seen = len(signals)
        errors = np.concatenate([errors for errors, _ in results])
        self._revive(~np.any([is_used for _, is_used in results], axis=0), signals, errors)
        return float(errors.sum())

    def _absorb(self, coder: Coder, batch: Signals, decay: float) -> tuple[Floats, Any]:
        """Adds to the statistics. Returns the squared errors, and which atoms were used."""
        if batch.mask is not None and not self.is_masked:
            diagonal = self.curvatures.diagonal()[:, None]
            self.pulls += diagonal * self.atoms - self.curvatures @ self.atoms
            self.curvatures, self.is_masked = np.tile(diagonal, self.atoms.shape[1]), True
        if self.is_masked and batch.mask is None:
            batch = replace(batch, mask=np.ones(batch.X.shape, bool))
        native = batch.native()
        codes = coder.codes(native, self.atoms)
        if self.is_masked:
            _core.update_masked_atoms(
                native, codes, ATOM_SETS[self.kind], decay, self.curvatures, self.pulls, self.atoms
            )
        else:
            _core.accumulate(native, codes, decay, self.curvatures, self.pulls)
        return codes.squared_errors, np.bincount(codes.atoms, minlength=len(self.atoms)) > 0

    def _revive(self, is_dead: Any, signals: Signals, errors: Floats) -> None:
        """Dead atoms become the signals that were coded worst."""
        if not is_dead.any():
            return
        worst = np.argsort(-errors, kind="stable")[: np.count_nonzero(is_dead)]
        fresh = as_atoms(
            signals.take(worst).filled(self.atoms.mean(axis=0) * (self.kind == "free")), self.kind
        )
        fresh = fresh[fresh.any(axis=1) & (errors[worst] > 0)]
        dead = np.flatnonzero(is_dead)[: len(fresh)]
        self.atoms[dead] = fresh
        if not self.is_masked:
            self.curvatures[:, dead] = 0
        self.curvatures[dead] = self.pulls[dead] = self.idle[dead] = 0
