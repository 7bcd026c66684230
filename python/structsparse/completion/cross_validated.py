"""`MatrixCompletionCV`."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold, check_cv

from .. import _core
from .._checks import check_alphas, integer, positive
from .._limits import check_memory
from .._progress import progress_bar
from .._threads import Job, run_jobs
from .._typing import Integers
from .base import Completer
from .cells import Cells
from .solver import Settings, Solver

#: The folds only rank the alphas. At this gap, held-out errors are right to about four digits.
FOLD_TOL = 1e-3


class _Fold:
    def __init__(self, cells: Cells, train: Integers, test: Integers, settings: Settings) -> None:
        self.solver = Solver(cells.take(train), replace(settings, tol=max(settings.tol, FOLD_TOL)))
        self.test = cells.take(test)
        # The spectral norm of noise grows as the root of the number of cells.
        self.scale = np.sqrt(len(train) / len(cells.values))
        self.errors: list[float] = []
        self.ranks: list[int] = []

    def step(self, alpha: float) -> Job:
        self.solver.core.solve(alpha * self.scale)
        model = self.solver.model()
        errors = model.predict(self.test.rows, self.test.columns) - self.test.values
        self.errors.append(float(np.mean(errors**2)))
        self.ranks.append(len(model.singular_values))
        yield


@dataclass(eq=False, repr=False)
class MatrixCompletionCV(Completer):
    """`MatrixCompletion` with the alpha that predicts held-out cells best.

    Parameters
    ----------
    alphas : int or array, default=30
        The alphas, or how many to space from the empty model down by a factor of `eps`. A count's
        search ends once the error has clearly passed its least.
    eps : float, default=1e-3
    cv : int or splitter, default=5
        Splits the observed cells. A count gives shuffled folds.
    verbose : bool, default=False

    Attributes
    ----------
    alphas_ : array
        Those that were tried.
    cv_results_ : dict
        Columns for a DataFrame. A score is minus the mean squared error.
    best_score_ : float

    The other parameters and attributes are those of `MatrixCompletion`.
    """

    alphas: int | ArrayLike = 30
    center: bool = True
    tol: float = 1e-6
    random_state: Any = 0
    eps: float = 1e-3
    cv: Any = 5
    verbose: bool = False

    def _chooses_alpha(self) -> bool:
        return np.ndim(self.alphas) == 0

    def _folds(self, cells: Cells, settings: Settings) -> list[_Fold]:
        splitter = self.cv
        if isinstance(splitter, Integral):
            if integer("cv", splitter, 2) > len(cells.values):
                raise ValueError(
                    f"cv={splitter} needs as many observed cells, but X has {len(cells.values)} "
                    f"(n_samples={len(cells.row_ids)})"
                )
            splitter = KFold(splitter, shuffle=True, random_state=settings.seed)
        positions = np.arange(len(cells.values))
        try:
            splitter, samples = check_cv(splitter), cells.values[:, None]
            check_memory("the folds of cv", splitter.get_n_splits(samples), 4, len(samples))
            found = splitter.split(samples)
            splits = [(positions[train], positions[test]) for train, test in found]
        except (IndexError, TypeError) as error:
            raise ValueError(f"cv must give (train, test) pairs of cell indices: {error}") from None
        if not splits or not all(train.size and test.size for train, test in splits):
            raise ValueError("cv must give splits with cells to train on and cells to test on")
        return [_Fold(cells, train, test, settings) for train, test in splits]

    def _fit(self, cells: Cells) -> None:
        settings, wanted = self._settings(), check_alphas(self.alphas)
        eps = positive("eps", self.eps, 1)
        solver = Solver(cells, settings)
        if isinstance(wanted, int):
            alphas = solver.alpha_max() * np.geomspace(1, eps, wanted)
        else:
            alphas = np.sort(wanted)[::-1]
        folds = self._folds(cells, settings)
        with progress_bar(self.verbose, type(self).__name__) as progress:
            progress.expect(len(alphas))
            for alpha in alphas.tolist():
                run_jobs([fold.step(alpha) for fold in folds], _core.max_threads())
                progress.advance(1)
                errors = np.mean([fold.errors for fold in folds], axis=0)
                if isinstance(wanted, int) and _has_passed_best(errors):
                    break

        scores = -np.array([fold.errors for fold in folds])
        self.alphas_ = alphas[: len(errors)]
        self.best_score_ = float(-errors.min())
        self.cv_results_ = {
            "alpha": self.alphas_,
            "mean_test_score": -errors,
            "std_test_score": scores.std(axis=0),
            "mean_rank": np.mean([fold.ranks for fold in folds], axis=0),
        } | {f"split{number}_test_score": row for number, row in enumerate(scores)}
        del folds
        self._fit_alpha(cells, solver, settings, float(alphas[errors.argmin()]))


def _has_passed_best(errors: Any) -> bool:
    """Small alphas cost the most, so the search ends after a clear rise, or three idle steps."""
    is_idle = len(errors) > 5 and errors[-3:].min() > (1 - 1e-4) * errors[:-3].min()
    return bool(is_idle or (len(errors) > 2 and errors[-1] > 1.002 * errors.min()))
