"""`DictionaryLearning`."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._checks import finite_numbers, integer, option, positive, real
from .._estimator import draw_seed, fitting
from .._lazy import is_dask
from .._limits import check_limit, check_memory
from .._matrix import check_matrix, multiply
from .._progress import progress_bar
from .._threads import serial_blas
from .._typing import Floats, MatrixLike
from ..penalties import Penalty
from ..penalties.elastic_net import check_penalty
from ..penalties.matrix import MatrixNorm
from .coding import Coder, default_alpha
from .learner import ATOM_SETS, DEFAULT_STEPS, Learner, Schedule, as_atoms
from .signals import Signals

#: The codes' duality gap while learning, where their error is lost among that of the batches.
LEARNING_TOL = 1e-3
FIRST_BATCH = 256
#: The statistics hold a square matrix with this side: 800 MB.
MAX_ATOMS = 10_000


@dataclass(eq=False, repr=False)
class DictionaryLearning(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learns atoms on which the signals have sparse codes.

    Minimises the sum over the rows x of ½‖mask∘(x − a·D)‖² + alpha·penalty(a), over the codes a and
    the dictionary D, to a local optimum. X is not centred.

    Parameters
    ----------
    n_components : int, default=None
        By default the size that the penalty's structure fixes, or else the number of features.
    penalty : Penalty or "one-hot", default=L1()
        `Tree` gives a hierarchical dictionary. "one-hot" codes each signal by its nearest atom,
        which is k-means.
    alpha : float, default=None
        By default 0.15 of the alpha that empties a typical code on the first atoms.
    atoms : {"l2", "nonnegative", "nonnegative-l1"}, default="l2"
        Atoms lie in the unit ball, its non-negative part, or that of the unit ℓ1 ball. With
        "one-hot" they are free. `L1(positive=True)`, alpha=0 and "nonnegative" give NMF.
    batch_size : int, "auto" or None, default="auto"
        The signals in each step of the online algorithm. "auto" starts at 256 and grows as the
        dictionary settles, as any size does on a Dask array. None alternates between all the codes
        and all the atoms.
    max_iter : int, default=None
        Passes over X. By default enough for 300 first batches, or at most 200 alternations.
    random_state : int or None, default=0
    n_nonzero : int, default=None
        Code by matching pursuit instead of by a penalty.
    tol : float, default=1e-4
        Alternation ends once a pass changes the squared error by less than this share.
    memory : float, default=100_000
        The online algorithm forgets a signal over the last twelfth of those that it has seen, or
        over this many if they are fewer. Lower it to follow a faster drift.
    dict_init : array of shape (n_components, n_features), default=None
        By default, random signals.
    verbose : bool, default=False

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
    alpha_ : float
    n_iter_ : int
    """

    n_components: int | None = None
    penalty: Penalty | str | None = None
    alpha: float | None = None
    atoms: str = "l2"
    batch_size: int | str | None = "auto"
    max_iter: int | None = None
    random_state: Any = 0
    n_nonzero: int | None = None
    tol: float = 1e-4
    memory: float = 100_000
    dict_init: ArrayLike | None = None
    verbose: bool = False

    def fit(self, X: MatrixLike, y: object = None, mask: ArrayLike | None = None) -> Self:
        """`mask` is True where X is observed."""
        with fitting(self) as draft:
            signals = Signals.check(X, mask, draft, fitting=True)
            rng = np.random.default_rng(draw_seed(self.random_state))
            draft._start(signals, rng)
            with progress_bar(self.verbose, type(self).__name__, "pass") as progress:
                passes = draft._count_passes(len(signals))
                progress.expect(passes)
                coder, last, tol = draft._coder(LEARNING_TOL), np.inf, real("tol", self.tol)
                for draft.n_iter_ in range(1, passes + 1):
                    error = draft._pass_over(coder, signals, rng)
                    progress.advance(1)
                    if self.batch_size is None and abs(last - error) <= tol * error:
                        break
                    last = error
        return self

    def partial_fit(self, X: MatrixLike, y: object = None, mask: ArrayLike | None = None) -> Self:
        """Takes online steps on more signals, in constant memory.

        Without `alpha`, the first call sets `alpha_`.
        """
        with fitting(self) as draft:
            is_first = not hasattr(self, "components_")
            signals = Signals.check(X, mask, draft, fitting=is_first)
            # Silence says nothing about the scale, so a stream starts with its first signal.
            if is_first or not self._learner.pulls.any():
                draft._start(signals, np.random.default_rng(draw_seed(self.random_state)))
            draft._learner = draft._learner.copy()
            draft.components_ = draft._learner.atoms
            if self.alpha is not None:
                draft.alpha_ = real("alpha", self.alpha)
            draft._pass_over(draft._coder(LEARNING_TOL), signals, None)
            draft.n_iter_ += 1
        return self

    def transform(self, X: MatrixLike, mask: ArrayLike | None = None) -> Any:
        """The codes, which are lazy for a Dask array. `sparse_encode` has more options."""
        check_is_fitted(self)
        with serial_blas:
            return Signals.check(X, mask, self).encode(self._coder(1e-6), self.components_, False)

    def fit_transform(self, X: MatrixLike, y: object = None, mask: ArrayLike | None = None) -> Any:
        return self.fit(X, mask=mask).transform(X, mask)

    def inverse_transform(self, X: MatrixLike) -> Any:
        """The signals that these codes stand for."""
        check_is_fitted(self)
        codes = check_matrix(X, fitting=False, streams=True)
        if codes.shape[1] != len(self.components_):
            raise ValueError(
                f"X has {codes.shape[1]} columns, but a code has {len(self.components_)}"
            )
        decode = partial(multiply, coefficients=self.components_.T.copy())
        if not is_dask(codes):
            return decode(codes)
        from ..blocks.lazy import map_rows

        return map_rows(decode, self.components_, codes)

    def score(self, X: MatrixLike, y: object = None, mask: ArrayLike | None = None) -> float:
        """Minus the mean objective of the signals."""
        check_is_fitted(self)
        signals = Signals.check(X, mask, self)
        with serial_blas:
            return -signals.objective(self._coder(1e-6), self.components_) / len(signals)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _is_one_hot(self) -> bool:
        return isinstance(self.penalty, str) and bool(
            option("penalty, if a string,", self.penalty, ["one-hot"])
        )

    def _penalty(self) -> Penalty | None:
        """None for codes that have none."""
        if self.n_nonzero is not None and (self.penalty is not None or self.alpha is not None):
            raise ValueError("n_nonzero asks for matching pursuit, which takes no penalty or alpha")
        if self._is_one_hot() and self.alpha is not None:
            raise ValueError("penalty='one-hot' takes no alpha")
        if self.n_nonzero is not None or self._is_one_hot():
            return None
        if isinstance(self.penalty, MatrixNorm):
            raise ValueError(
                "penalty must apply to one code at a time, which a penalty on matrices does not"
            )
        return check_penalty(self.penalty)

    def _coder(self, tol: float) -> Coder:
        if (penalty := self._penalty()) is not None:
            return Coder.by_penalty(penalty, self.alpha_, tol, len(self.components_))
        return (
            Coder.by_nearest_atom()
            if self._is_one_hot()
            else Coder.by_pursuit(self.n_nonzero, None)
        )

    def _first_batch(self) -> int:
        if not isinstance(self.batch_size, str):
            return integer("batch_size", self.batch_size)
        option("batch_size, if a string,", self.batch_size, ["auto"])
        return FIRST_BATCH

    def _count_passes(self, n_signals: int) -> int:
        if self.max_iter is not None:
            return integer("max_iter", self.max_iter)
        if self.batch_size is None:
            return 200
        return int(np.ceil(DEFAULT_STEPS / np.ceil(n_signals / self._first_batch())))

    def _pass_over(self, coder: Coder, signals: Signals, rng: np.random.Generator | None) -> float:
        """Returns the squared error. Without `rng`, the signals are part of a stream."""
        learner, n_signals = self._learner, np.inf if rng is None else len(signals)
        if self.batch_size is None and rng is not None:
            return learner.step_in_batch(coder, signals.whole())
        size = len(signals) if self.batch_size is None else self._first_batch()
        memory = positive("memory", self.memory)
        schedule = Schedule(learner, size, memory, isinstance(self.batch_size, str))
        return sum(
            learner.step_online(coder, batch, memory, n_signals)
            for batch in signals.batches(schedule, rng)
        )

    def _start(self, signals: Signals, rng: np.random.Generator) -> None:
        penalty = self._penalty()
        kind = option("atoms", self.atoms, list(ATOM_SETS)[:3])
        kind = "free" if self._is_one_hot() else kind
        given = None if self.dict_init is None else finite_numbers("dict_init", self.dict_init)
        if given is not None and given.ndim != 2:
            raise ValueError(f"dict_init must be a matrix, but has shape {given.shape}")
        count = self.n_components
        if count is None:
            count = (
                len(given)
                if given is not None
                else (penalty and penalty._size()) or signals.X.shape[1]
            )
        count = check_limit("n_components", integer("n_components", count), MAX_ATOMS)
        check_memory("the atoms and their statistics", 4, count, signals.X.shape[1])
        if given is not None and given.shape != (count, signals.X.shape[1]):
            raise ValueError(
                f"dict_init must have shape {(count, signals.X.shape[1])}, not {given.shape}"
            )
        self._learner = Learner.start(
            _first_atoms(signals, count, kind, rng) if given is None else as_atoms(given, kind),
            kind,
        )
        self.components_, self.n_iter_, self.alpha_ = self._learner.atoms, 0, 0.0
        if penalty is not None:
            self.alpha_ = (
                default_alpha(penalty, signals, self.components_)
                if self.alpha is None
                else real("alpha", self.alpha)
            )


def _first_atoms(signals: Signals, count: int, kind: str, rng: np.random.Generator) -> Floats:
    """Random signals, or noise where those are too few or zero. Centres come from k-means++."""
    wanted = min(len(signals), max(20 * count, 2000) if kind == "free" else count)
    sample = signals.take(rng.choice(len(signals), wanted, replace=False))
    rows = sample.filled()
    if kind == "free":
        means = rows.sum(axis=0) / (
            wanted if sample.mask is None else sample.mask.sum(axis=0).clip(1)
        )
        rows = sample.filled(means)
        if len(rows) < count:
            return rows[np.arange(count) % len(rows)]
        return np.asarray(
            rows[kmeans_plusplus(rows - means, count, random_state=int(rng.integers(2**31)))[1]]
        )
    noise = rng.standard_normal((count, rows.shape[1]))
    # A little noise parts equal signals, and frees the zeros of non-negative ones.
    atoms = 0.05 * as_atoms(noise if kind == "l2" else np.abs(noise), kind)
    atoms[: len(rows)] += as_atoms(rows, kind)
    return as_atoms(atoms, kind)
