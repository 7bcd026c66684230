"""Cross-validation of penalties and alphas, along warm-started paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._progress import Progress
from .._team import Team, Work
from .._typing import Floats, Integers
from ..penalties import Penalty
from .folds import Fold
from .problem import Problem, Settings
from .solver import BoundPenalty, Solver, shortfalls, warn_about

#: The depth of a default grid before any extension.
FIRST_EPS = 1e-2
#: An extension goes this much further down.
EXTENSION = 10**-0.5
#: Extensions allowed for each degree of the penalty: enough for columns whose scales differ by 1e6.
MAX_EXTENSIONS = 12
#: Extensions taken at once while neither the score nor the coefficients change.
IDLE_EXTENSIONS = 6
#: A score that rises by less than this share over one extension is flat.
LEAST_GAIN = 1e-4
#: Scores within this share differ by rounding, so the larger alpha wins.
TIE = 1e-11

#: Scores a penalty's points at some alphas on the rows that have weight. Greater is better.
Scorer = Callable[[Problem, BoundPenalty, Floats, Sequence[_core.Point]], Sequence[float]]


@dataclass
class Candidate:
    """One penalty and its results so far, by decreasing alpha and by fold."""

    bound: BoundPenalty
    alphas: Floats
    scores: list[list[float]]
    sizes: list[list[int]]
    #: Each fold's last solution, and all of the first fold's, as warm starts.
    last_points: dict[int, _core.Point] = field(default_factory=dict)
    first_fold_points: list[_core.Point] = field(default_factory=list)
    extensions: int = 0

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

    def extend(self, best_overall: float, problem: Problem) -> None:
        """Adds alphas, unless the grid has clearly passed the best one or the fit has settled.

        A flat score is not enough: columns of a small scale enter long after those of a large one.
        """
        means = self.means()
        if len(means) < 2 or not np.isfinite(means[-1]) or self.alphas[-1] >= self.alphas[-2]:
            return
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
        is_idle = is_flat and not self._is_moving(count)
        # On separable classes the loss falls for ever, and changes no prediction.
        is_perfect = problem.classes is not None and abs(means[-1]) <= 1e-3 * abs(means[0])
        if overfits or cannot_win or (is_idle and is_full) or is_perfect or sizes[-1] == 0:
            return
        # Collinear columns never all enter. Idle alphas cost little beside setting up each fold.
        left = self.bound.binding.native.degree * MAX_EXTENSIONS - self.extensions
        steps = min(IDLE_EXTENSIONS if is_idle else 1, left)
        self.extensions += steps
        more = self.alphas[-1] * ratio ** np.arange(1, steps * count + 1)
        self.alphas = np.concatenate([self.alphas, more])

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
    team: Team
    progress: Progress
    short: list[tuple[float, float, float]] = field(default_factory=list)

    def run(
        self, penalties: Sequence[Penalty], alphas: int | Floats, eps: float | None
    ) -> list[Candidate]:
        """Grids that the user did not fix are extended until they pass the best alpha."""
        bounds = [BoundPenalty(each, self.problem.layout) for each in penalties]
        if isinstance(alphas, int):
            arguments = [(self.problem, each, self.settings, alphas, eps) for each in bounds]
            team = self.team if self.team.shares_memory else Team()
            grids = team.map(_find_grid, arguments)
        else:
            grids = [np.sort(alphas)[::-1]] * len(bounds)
        candidates = [
            Candidate(bound, grid, [[] for _ in self.folds], [[] for _ in self.folds])
            for bound, grid in zip(bounds, grids, strict=True)
        ]
        is_open = isinstance(alphas, int) and eps is None
        while self._solve_new_alphas(candidates) and is_open:
            best = max(each.means().max() for each in candidates)
            for each in candidates:
                each.extend(best, self.problem)
        warn_about(self.short)
        return candidates

    def _solve_new_alphas(self, candidates: Sequence[Candidate]) -> bool:
        jobs = [
            (candidate, number, alphas)
            for candidate in candidates
            if (alphas := candidate.alphas[len(candidate.scores[0]) :]).size
            for number in range(len(self.folds))
        ]
        self.progress.expect(sum(alphas.size for _, _, alphas in jobs))
        arguments = [
            (
                self.problem,
                (self.folds[number].train_rows, self.folds[number].test_rows),
                _Walk(each.bound, self.settings, self.scorer, alphas, each.last_points.get(number)),
                number == 0,
            )
            for each, number, alphas in jobs
        ]
        results = self.team.map(_walk, arguments, self.progress.advance)
        for (candidate, number, _), result in zip(jobs, results, strict=True):
            candidate.scores[number] += result.scores
            candidate.sizes[number] += result.sizes
            candidate.last_points[number] = result.points[-1]
            candidate.first_fold_points += result.points if number == 0 else []
            self.short += result.short
        return bool(jobs)


def _find_grid(
    problem: Problem, bound: BoundPenalty, settings: Settings, count: int, eps: float | None
) -> Work[Floats]:
    yield 0
    return Solver(problem, bound.binding, settings).grid(count, eps, FIRST_EPS)


class _Walk(NamedTuple):
    """A stretch of one penalty's path."""

    bound: BoundPenalty
    settings: Settings
    scorer: Scorer
    alphas: Floats
    start: _core.Point | None


class _Walked(NamedTuple):
    scores: Sequence[float]
    sizes: list[int]
    points: list[_core.Point]
    short: list[tuple[float, float, float]]


def _walk(
    problem: Problem, split: tuple[Integers, Integers], walk: _Walk, keeps_all_points: bool
) -> Work[_Walked]:
    """The problem is an argument of its own, so that a cluster gets it once for all the jobs."""
    fold, fits = Fold(problem, *split), []
    solver = Solver(fold.train(), walk.bound.binding, walk.settings, len(walk.alphas))
    if walk.start is not None:
        solver.core.start_from(walk.start, walk.alphas[0])
    for step in solver.steps(walk.alphas):
        fits += step
        yield len(step)
    del solver
    points = [fit.point for fit in fits]
    return _Walked(
        walk.scorer(fold.test(), walk.bound, walk.alphas, points),
        [point.size for point in points],
        points if keeps_all_points else points[-1:],
        shortfalls(fits, walk.alphas),
    )


def select(candidates: Sequence[Candidate], one_standard_error: bool) -> tuple[Candidate, int]:
    """The chosen candidate, and the position of its chosen alpha.

    The one-standard-error rule takes each candidate's largest alpha that scores within one standard
    error of the best, and of these, the one with the fewest non-zeros.
    """
    best = max(candidates, key=lambda each: each.means().max())
    top = best.means().max()
    position = int((best.means() >= top - TIE * abs(top)).argmax())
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
        "penalty": [candidates[i].bound.penalty for i in number.tolist()],
        "alpha": np.concatenate([each.alphas for each in candidates]),
        "mean_test_score": np.concatenate([each.means() for each in candidates]),
        "std_test_score": spreads,
        "mean_n_nonzero": np.concatenate([np.mean(each.sizes, axis=0) for each in candidates]),
    } | {f"split{fold}_test_score": row for fold, row in enumerate(scores)}
