"""Cross-validation of penalties and alphas, along warm-started paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._progress import Progress
from .._threads import Job, run_jobs
from .._typing import Floats
from ..penalties import Penalty
from ..penalties.base import Binding
from .folds import Fold
from .problem import Problem, Settings
from .solver import Solver, shortfalls, warn_about

#: The depth of a default grid before any extension.
FIRST_EPS = 1e-2
#: An extension goes this much further down.
EXTENSION = 10**-0.5
#: Extensions allowed for each degree of the penalty: enough for columns whose scales differ by 1e6.
MAX_EXTENSIONS = 12
#: A score that rises by less than this share over one extension is flat.
LEAST_GAIN = 1e-4

#: Scores a candidate's points at some alphas on a fold's held-out rows. Greater is better.
Scorer = Callable[[Fold, "Candidate", Floats, Sequence[_core.Point]], Sequence[float]]


def negative_loss(
    fold: Fold, candidate: "Candidate", alphas: Floats, points: Sequence[_core.Point]
) -> list[float]:
    return [-loss for loss in _core.HeldOut(fold.test().spec(candidate.binding)).losses(points)]


@dataclass
class Candidate:
    """One penalty and its results so far, by decreasing alpha and by fold."""

    penalty: Penalty
    binding: Binding
    alphas: Floats = field(default_factory=lambda: np.empty(0))
    scores: list[list[float]] = field(default_factory=list)
    sizes: list[list[int]] = field(default_factory=list)
    #: Each fold's last solution, and all of the first fold's, as warm starts.
    last_points: dict[int, _core.Point] = field(default_factory=dict)
    first_fold_points: list[_core.Point] = field(default_factory=list)

    def table(self) -> Floats:
        """Scores as (alphas, folds), without the folds on which the scorer is undefined."""
        scores = np.array(self.scores).T
        defined = ~np.isnan(scores).all(axis=0)
        if not defined.any():
            raise ValueError("scoring gave NaN on every fold")
        table: Floats = scores[:, defined]
        return table

    def means(self) -> Floats:
        means = self.table().mean(axis=1)
        return np.where(np.isnan(means), -np.inf, means)

    def standard_error(self, position: int) -> float:
        scores = self.table()[position]
        is_known = len(scores) > 1 and np.isfinite(scores).all()
        return float(scores.std(ddof=1) / np.sqrt(len(scores))) if is_known else 0.0

    def extension(self, best_overall: float, problem: Problem) -> Floats:
        """More alphas, unless the grid has clearly passed the best one or the fit has settled.

        A flat score is not enough: columns of a small scale enter long after those of a large one.
        """
        means, none = self.means(), np.empty(0)
        if len(means) < 2 or not np.isfinite(means[-1]) or self.alphas[-1] >= self.alphas[-2]:
            return none
        ratio = self.alphas[-1] / self.alphas[-2]
        count = min(int(np.ceil(np.log(EXTENSION) / np.log(ratio) - 1e-9)), len(means) - 1)
        best = int(means.argmax())
        gain, error = means[best] - means[-1 - count], self.standard_error(best)
        sizes = np.mean(self.sizes, axis=0)
        # A multinomial lasso leaves one class out, and a fold has fewer rows than the whole.
        outputs = problem.layout.outputs - (problem.loss == "multinomial")
        samples = problem.count_samples() / (1 if problem.tasks is None else outputs)
        is_full = sizes[-1] >= outputs * min(problem.layout.n_features, samples / 2)

        has_tried_more = is_full or sizes[-1] >= 1.1 * sizes[best] + 10
        overfits = has_tried_more and means[-1] < means[best] - error / 2
        cannot_win = has_tried_more and means[best] + 4 * gain + error < best_overall
        is_flat = means[-1] - means[-1 - count] <= LEAST_GAIN * abs(means[-1])
        has_settled = is_flat and is_full and not self._is_moving(count)
        # On separable classes the loss falls for ever, and changes no prediction.
        is_perfect = problem.classes is not None and abs(means[-1]) <= 1e-3 * abs(means[0])
        if overfits or cannot_win or has_settled or is_perfect or sizes[-1] == 0:
            return none
        more: Floats = self.alphas[-1] * ratio ** np.arange(1, count + 1)
        return more

    def _is_moving(self, count: int) -> bool:
        """Whether a tenth of the first fold's coefficients doubled over the last `count` alphas."""
        before, last = self.first_fold_points[-1 - count], self.first_fold_points[-1]
        _, old, new = np.intersect1d(before.variables, last.variables, True, return_indices=True)
        steady = np.count_nonzero(np.abs(last.values[new]) < 2 * np.abs(before.values[old]))
        return bool(steady < 0.9 * last.size)


@dataclass
class Search:
    problem: Problem
    folds: list[Fold]
    settings: Settings
    scorer: Scorer
    threads: int
    progress: Progress
    short: list[tuple[float, float, float]] = field(default_factory=list)

    def run(
        self, penalties: Sequence[Penalty], alphas: int | Floats, eps: float | None
    ) -> list[Candidate]:
        """Grids that the user did not fix are extended until they pass the best alpha."""
        candidates = [Candidate(each, each._bind(self.problem.layout)) for each in penalties]
        run_jobs((self._set_grid(each, alphas, eps) for each in candidates), self.threads)
        self._solve_new_alphas(candidates)
        degree = max(each.binding.native.degree for each in candidates)
        for _ in range(degree * MAX_EXTENSIONS if isinstance(alphas, int) and eps is None else 0):
            best = max(each.means().max() for each in candidates)
            for each in candidates:
                each.alphas = np.concatenate([each.alphas, each.extension(best, self.problem)])
            if not self._solve_new_alphas(candidates):
                break
        warn_about(self.short)
        return candidates

    def _set_grid(self, candidate: Candidate, alphas: int | Floats, eps: float | None) -> Job:
        if isinstance(alphas, int):
            solver = Solver(self.problem, candidate.binding, self.settings)
            candidate.alphas = solver.grid(alphas, eps, FIRST_EPS)
        else:
            candidate.alphas = np.sort(alphas)[::-1]
        candidate.scores = [[] for _ in self.folds]
        candidate.sizes = [[] for _ in self.folds]
        yield from ()

    def _solve_new_alphas(self, candidates: Sequence[Candidate]) -> bool:
        jobs = []
        for candidate in candidates:
            alphas = candidate.alphas[len(candidate.scores[0]) :]
            if alphas.size:
                jobs += [self._walk(candidate, fold, alphas) for fold in range(len(self.folds))]
                self.progress.expect(alphas.size * len(self.folds))
        run_jobs(jobs, self.threads)
        return bool(jobs)

    def _walk(self, candidate: Candidate, fold: int, alphas: Floats) -> Job:
        solver = Solver(self.folds[fold].train(), candidate.binding, self.settings, len(alphas))
        if fold in candidate.last_points:
            solver.core.start_from(candidate.last_points[fold], alphas[0])
        fits = []
        for step in solver.steps(alphas):
            fits += step
            self.progress.advance(len(step))
            yield
        del solver
        self.short.extend(shortfalls(fits, alphas))
        points = [fit.point for fit in fits]
        candidate.scores[fold] += self.scorer(self.folds[fold], candidate, alphas, points)
        candidate.sizes[fold] += [point.size for point in points]
        candidate.last_points[fold] = points[-1]
        if fold == 0:
            candidate.first_fold_points += points


def select(candidates: Sequence[Candidate], one_standard_error: bool) -> tuple[Candidate, int]:
    """The chosen candidate, and the position of its chosen alpha.

    The one-standard-error rule takes each candidate's largest alpha that scores within one standard
    error of the best, and of these, the one with the fewest non-zeros.
    """
    best = max(candidates, key=lambda each: each.means().max())
    position = int(best.means().argmax())
    if not one_standard_error:
        return best, position
    floor = best.means()[position] - best.standard_error(position)
    eligible = [
        (each, int((each.means() >= floor).argmax()))
        for each in candidates
        if each.means().max() >= floor
    ]
    return min(eligible, key=lambda pair: sum(sizes[pair[1]] for sizes in pair[0].sizes))


def tabulate(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """One row for each penalty and alpha, as columns that make a DataFrame."""
    number = np.repeat(np.arange(len(candidates)), [len(each.alphas) for each in candidates])
    scores = np.concatenate([each.scores for each in candidates], axis=1)
    with np.errstate(invalid="ignore"):  # a held-out loss may be infinite
        spreads = np.concatenate([each.table().std(axis=1) for each in candidates])
    return {
        "candidate": number,
        "penalty": [candidates[i].penalty for i in number.tolist()],
        "alpha": np.concatenate([each.alphas for each in candidates]),
        "mean_test_score": np.concatenate([each.means() for each in candidates]),
        "std_test_score": spreads,
        "mean_n_nonzero": np.concatenate([np.mean(each.sizes, axis=0) for each in candidates]),
    } | {f"split{fold}_test_score": row for fold, row in enumerate(scores)}
