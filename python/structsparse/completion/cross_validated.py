"""`MatrixCompletionCV`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold, check_cv

from .._checks import check_alphas, integer, positive
from .._limits import check_memory
from .._progress import progress_bar
from .._team import Team
from .base import Completer
from .cells import Cells
from .folds import Search, Split
from .solver import Settings, Solver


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
    n_jobs : int, default=None
        As in `SparseRegressorCV`.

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
    n_jobs: int | None = None

    def _chooses_alpha(self) -> bool:
        return np.ndim(self.alphas) == 0

    def _splits(self, cells: Cells, settings: Settings) -> list[Split]:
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
        return splits

    def _fit(self, cells: Cells) -> None:
        settings, wanted = self._settings(), check_alphas(self.alphas)
        eps = positive("eps", self.eps, 1)
        solver = Solver(cells, settings)
        if isinstance(wanted, int):
            alphas = solver.alpha_max() * np.geomspace(1, eps, wanted)
        else:
            alphas = np.sort(wanted)[::-1]
        team, splits = Team.choose(self.n_jobs), self._splits(cells, settings)
        search = Search(settings, alphas, isinstance(wanted, int))
        with progress_bar(self.verbose, type(self).__name__) as progress:
            fold_errors, ranks = search.run(cells, splits, team, progress).T

        scores, errors = -fold_errors, fold_errors.mean(axis=0)
        self.alphas_ = alphas[: len(errors)]
        self.best_score_ = float(-errors.min())
        self.cv_results_ = {
            "alpha": self.alphas_,
            "mean_test_score": -errors,
            "std_test_score": scores.std(axis=0),
            "mean_rank": ranks.mean(axis=0),
        } | {f"split{number}_test_score": row for number, row in enumerate(scores)}
        self._fit_alpha(cells, solver, settings, float(alphas[errors.argmin()]))
