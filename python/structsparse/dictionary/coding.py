"""Sparse codes of signals on a given dictionary."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._checks import finite_numbers, flag, integer, real
from .._labels import check_labels, check_row_order, number_labels
from .._lazy import is_dask
from .._limits import check_memory, check_scale
from .._soundness import to_dense
from .._threads import serial_blas
from .._typing import Floats, MatrixLike
from ..penalties import ElasticNet, Penalty
from ..penalties.base import Binding, Layout
from ..penalties.elastic_net import check_penalty, is_plain_l1
from ..penalties.matrix import MatrixNorm
from .signals import Signals, check_finite

#: `alpha=None` is this share of the alpha that empties a typical code.
DEFAULT_ALPHA_SHARE = 0.15
#: The signals, evenly spaced, that it is found from.
SAMPLE_SIZE = 500


@dataclass(frozen=True)
class Coder:
    """A way to code signals, in sets of `set_size` consecutive ones."""

    #: The call that made it, which another process repeats.
    recipe: tuple[Any, ...]
    method: _core.CodingMethod
    binding: Binding | None = None
    alpha: float = 0.0
    set_size: int = 1

    @classmethod
    def by_penalty(
        cls, penalty: Penalty, alpha: float, tol: float, n_atoms: int, set_size: int = 1
    ) -> "Coder":
        recipe = cls.by_penalty, (penalty, alpha, tol, n_atoms, set_size)
        check_memory("the codes of a set", 8, n_atoms, set_size)
        binding = penalty._bind(Layout(n_atoms, set_size))
        method = _core.CodingMethod(binding.native, alpha, tol, set_size)
        return cls(recipe, method, binding, alpha, set_size)

    @classmethod
    def by_pursuit(cls, n_nonzero: object, max_error: object, set_size: int = 1) -> "Coder":
        recipe = cls.by_pursuit, (n_nonzero, max_error, set_size)
        count = 2**62 if n_nonzero is None else integer("n_nonzero", n_nonzero, 0)
        error = 0.0 if max_error is None else real("max_error", max_error, 0, 1e140)
        return cls(recipe, _core.CodingMethod(count, error**2, set_size), set_size=set_size)

    @classmethod
    def by_nearest_atom(cls) -> "Coder":
        return cls((cls.by_nearest_atom, ()), _core.CodingMethod())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe

    @property
    def is_latent(self) -> bool:
        """The core then codes on a copy of an atom for each of its groups."""
        return self.binding is not None and self.binding.features.size > 0

    def codes(
        self, signals: _core.Signals, atoms: Floats, out: Floats | None = None
    ) -> _core.Codes:
        if self.binding is None or not self.is_latent:
            return self.method.encode(signals, atoms, out)
        return self.method.encode(signals, atoms[self.binding.features]).merged(
            self.binding.features
        )

    def objective(self, signals: _core.Signals, atoms: Floats) -> float:
        binding = self.binding
        copies = atoms[binding.features] if binding is not None and self.is_latent else atoms
        codes = self.method.encode(signals, copies)
        penalty = 0 if binding is None else codes.total_penalty(binding.native, len(copies))
        return float(codes.squared_errors.sum() / 2 + self.alpha * penalty)

    def encode(self, signals: Signals, atoms: Floats, as_sparse: bool) -> Any:
        if not as_sparse:
            _check_dense_codes(signals, atoms)
        dense = None if as_sparse or self.is_latent else np.zeros((len(signals), len(atoms)))
        parts, shortfalls = [], 0
        for rows, block in signals.blocks(self.set_size):
            codes = self.codes(block.native(), atoms, None if dense is None else dense[rows])
            shortfalls += codes.shortfalls
            if dense is None:
                parts.append(_to_sparse(codes, len(atoms)))
        if shortfalls:
            message = f"{shortfalls} codes stopped short of tol. Raise tol or alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        if dense is not None:
            return dense
        stacked = parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
        return stacked if as_sparse else stacked.toarray()


def _check_dense_codes(signals: Signals, atoms: Floats) -> None:
    check_memory("the codes", len(signals), len(atoms), advice="Ask for sparse_output.")


def _to_sparse(codes: _core.Codes, n_atoms: int) -> sparse.csr_array:
    starts = codes.starts
    index_type = np.int32 if starts[-1] < 2**31 else np.int64
    return sparse.csr_array(
        (codes.values, codes.atoms.astype(index_type), starts.astype(index_type)),
        (len(starts) - 1, n_atoms),
    )


def default_alpha(penalty: Penalty, signals: Signals, atoms: Floats, set_size: int = 1) -> float:
    check_memory("the codes of a set", 8, len(atoms), set_size)
    count = len(signals) // set_size
    sets = np.linspace(0, count - 1, min(count, 1 + SAMPLE_SIZE // set_size)).astype(int)
    sample = signals.take((sets[:, None] * set_size + np.arange(set_size)).ravel())
    with np.errstate(invalid="ignore"):
        pulls = (sample.X if sample.mask is None else sample.dense()) @ atoms.T
    check_finite(pulls)
    binding, curvature = (
        penalty._bind(Layout(len(atoms), set_size)),
        np.mean(atoms**2) * atoms.shape[1],
    )
    if binding.native.degree == 2:
        return float(DEFAULT_ALPHA_SHARE * curvature) or 1.0
    pulls = pulls[:, binding.features] if binding.features.size else pulls
    tops = np.asarray(binding.native.alpha_max(pulls.reshape(len(sets), -1)))
    typical = np.hypot.reduce(tops) / np.sqrt(np.count_nonzero(tops)) if tops.any() else 1.0
    if isinstance(penalty, ElasticNet) and penalty.l1_ratio < 1:
        # In some units the ridge term would swamp the fit.
        typical = min(typical, curvature / (1 - penalty.l1_ratio))
    return float(DEFAULT_ALPHA_SHARE * typical)


def sparse_encode(
    X: MatrixLike,
    dictionary: ArrayLike,
    penalty: Penalty | None = None,
    alpha: float | None = None,
    n_nonzero: int | None = None,
    mask: ArrayLike | None = None,
    tol: float = 1e-6,
    sparse_output: bool = False,
    *,
    max_error: float | None = None,
    sets: ArrayLike | None = None,
) -> Any:
    """For each row x, the code a that minimises ½‖mask∘(x − a·dictionary)‖² + alpha·penalty(a).

    Parameters
    ----------
    X : array, sparse matrix or Dask array of shape (n_signals, n_features)
    dictionary : array of shape (n_atoms, n_features)
        Atoms may have any length.
    penalty : Penalty, default=L1()
    alpha : float, default=None
        By default 0.15 of the alpha that empties a typical code of X.
    n_nonzero : int, default=None
        Instead of a penalty, orthogonal matching pursuit to at most this many atoms.
    mask : boolean array shaped like X, default=None
        True where X is observed. The other entries may hold anything.
    tol : float, default=1e-6
        The duality gap allowed for each code, as a share of ½‖mask∘x‖².
    sparse_output : bool, default=False
    max_error : float, default=None
        Matching pursuit, until the root mean square of the observed residuals is at most this.
    sets : array of shape (n_signals,), default=None
        Signals with one label are coded together, on one support: by matching pursuit, or with a
        penalty on matrices such as `MultiTask()`. Without labels, such a penalty takes all of X.

    Returns
    -------
    codes : array, or CSR array, of shape (n_signals, n_atoms)
        For a Dask array, a lazy one with such blocks.
    """
    check_row_order(X, sets=sets)
    signals, as_sparse = Signals.check(X, mask), flag("sparse_output", sparse_output)
    atoms = _check_dictionary(dictionary, signals.X.shape[1])
    if not as_sparse and not is_dask(X):  # before the default alpha, which is then slow too
        _check_dense_codes(signals, atoms)
    is_pursuit = n_nonzero is not None or max_error is not None
    chosen, tol = check_penalty(penalty), real("tol", tol)
    if is_pursuit and (alpha is not None or not is_plain_l1(chosen)):
        raise ValueError(
            "n_nonzero and max_error ask for matching pursuit, which takes no penalty or alpha"
        )
    is_joint = isinstance(chosen, MatrixNorm) or getattr(chosen, "across_targets", False)
    if sets is not None and not (is_pursuit or is_joint):
        raise ValueError(
            "sets needs n_nonzero, max_error or a penalty that ties signals, such as MultiTask()"
        )
    if is_dask(X) and (is_joint or sets is not None):
        raise ValueError(
            "The blocks of a Dask array are coded apart, so X cannot be one with sets, or with a "
            "penalty that ties signals. Call sparse_encode on each block, with map_blocks"
        )

    with serial_blas:
        parts = (
            _by_set_size(signals, sets)
            if sets is not None
            else [(len(signals) if is_joint else 1, None, signals)]
        )
        if is_pursuit:
            coders = [Coder.by_pursuit(n_nonzero, max_error, size) for size, _, _ in parts]
        else:
            size, _, most = max(parts, key=lambda part: len(part[2]))
            alpha = (
                default_alpha(chosen, most, atoms, size) if alpha is None else real("alpha", alpha)
            )
            coders = [
                Coder.by_penalty(chosen, alpha, tol, len(atoms), size) for size, _, _ in parts
            ]
        codes = [
            part[2].encode(coder, atoms, as_sparse)
            for coder, part in zip(coders, parts, strict=True)
        ]
    if sets is None:
        return codes[0]
    stacked: Any = sparse.vstack(codes, format="csr") if as_sparse else np.concatenate(codes)
    return stacked[np.argsort(np.concatenate([rows for _, rows, _ in parts]))]


def _check_dictionary(dictionary: Any, n_features: int) -> Floats:
    atoms = finite_numbers("dictionary", to_dense("dictionary", dictionary))
    if atoms.ndim != 2 or len(atoms) == 0 or atoms.shape[1] != n_features:
        raise ValueError(
            f"dictionary must have rows of {n_features} features, but has shape {atoms.shape}"
        )
    check_scale("dictionary", max(atoms.max(), -atoms.min()))
    return np.ascontiguousarray(atoms)


def _by_set_size(signals: Signals, sets: ArrayLike) -> list[tuple[int, Any, Signals]]:
    """For each size, the rows of the sets that have it, set after set, and their signals."""
    set_of_row = number_labels(check_labels("sets", sets))[1]
    if len(set_of_row) != len(signals):
        raise ValueError(f"X has {len(signals)} rows but sets has {len(set_of_row)}")
    size_of_row = np.bincount(set_of_row)[set_of_row]
    order = np.lexsort([set_of_row, size_of_row])
    sizes, starts = np.unique(size_of_row[order], return_index=True)
    return [
        (size, rows, signals.take(rows))
        for size, rows in zip(sizes.tolist(), np.split(order, starts[1:]), strict=True)
    ]
