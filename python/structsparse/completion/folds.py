"""Held-out errors of matrix completion along a path of alphas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._progress import Progress
from .._team import Team, Work
from .._typing import Floats, Integers
from .cells import Cells
from .solver import Settings, Solver

#: The folds only rank the alphas. At this gap, held-out errors are right to about four digits.
FOLD_TOL = 1e-3

Split = tuple[Integers, Integers]


class _Fold:
    def __init__(self, cells: Cells, split: Split, settings: Settings) -> None:
        train, test = split
        self.solver = Solver(cells.take(train), replace(settings, tol=max(settings.tol, FOLD_TOL)))
        self.test = cells.take(test)
        # The spectral norm of noise grows as the root of the number of cells.
        self.scale = np.sqrt(len(train) / len(cells.values))

    def step(self, alpha: float) -> Work[tuple[float, int]]:
        """The mean squared error and the rank."""
        self.solver.core.solve(alpha * self.scale)
        model = self.solver.model()
        errors = model.predict(self.test.rows, self.test.columns) - self.test.values
        yield 1
        return float(np.mean(errors**2)), len(model.singular_values)


@dataclass(frozen=True)
class Search:
    settings: Settings
    alphas: Floats
    #: Whether to end once the mean error has clearly passed its least.
    may_stop: bool

    def run(self, cells: Cells, splits: Sequence[Split], team: Team, progress: Progress) -> Floats:
        """An array of (alphas tried, folds, 2): errors and ranks."""
        progress.expect(len(self.alphas) * len(splits))
        if not team.shares_memory:
            return self._run_apart(cells, splits, team, progress)
        folds, table = [_Fold(cells, split, self.settings) for split in splits], []
        for alpha in self.alphas.tolist():
            table.append(team.map(_Fold.step, [(fold, alpha) for fold in folds], progress.advance))
            if self._has_ended(np.array(table)[:, :, 0].mean(axis=1)):
                break
        return np.array(table)

    def _run_apart(
        self, cells: Cells, splits: Sequence[Split], team: Team, progress: Progress
    ) -> Floats:
        """Folds in other processes cannot keep step. Each goes one alpha past its own end, and all
        go further if that falls short of the end of their mean."""
        least = 0
        while True:
            walks = team.map(
                _walk, [(cells, each, self, least) for each in splits], progress.advance
            )
            table = np.array(list(zip(*walks, strict=False)))
            for count in range(1, len(table) + 1):
                if self._has_ended(table[:count, :, 0].mean(axis=1)):
                    return table[:count]
            least = max(map(len, walks)) + 1

    def _has_ended(self, errors: Floats) -> bool:
        """Small alphas cost most, so the search ends after a clear rise, or three idle steps."""
        is_idle = len(errors) > 5 and errors[-3:].min() > (1 - 1e-4) * errors[:-3].min()
        has_risen = len(errors) > 2 and errors[-1] > 1.002 * errors.min()
        return len(errors) == len(self.alphas) or bool(self.may_stop and (is_idle or has_risen))


def _walk(cells: Cells, split: Split, search: Search, least: int) -> Work[list[tuple[float, int]]]:
    fold, results = _Fold(cells, split, search.settings), []
    for alpha in search.alphas.tolist():
        results.append((yield from fold.step(alpha)))
        if len(results) >= least and search._has_ended(np.array(results)[:-1, 0]):
            break
    return results
