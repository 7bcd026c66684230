"""What `MatrixCompletion` shares with its cross-validated form."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._checks import flag, integer, option, positive, real
from .._estimator import draw_seed, fitting
from .._labels import LabelIndex, check_labels, is_one_label
from .._limits import MAX_VALUE, check_memory, check_scale
from .._threads import serial_blas
from .._typing import Floats, Integers, MatrixLike
from .cells import Cells, from_columns, from_matrix
from .solver import Model, Settings, Solver
from .units import Units


@dataclass(eq=False, repr=False, kw_only=True)
class Completer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    standardize: bool | str = "auto"
    max_rank: int | None = None
    offset_shrinkage: float = 5.0
    max_iter: int = 200

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Fits an array or DataFrame with NaN in its gaps, or a sparse matrix's stored entries.

        A DataFrame's labels are the ids of the rows and columns. Otherwise their positions are.
        """
        with fitting(self) as draft:
            draft._fit_in_units(from_matrix(X, draft, fitting=True), hasattr(X, "columns"))
        return self

    def fit_cells(self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike) -> Self:
        """Fits three columns, such as user, item and rating. Ids may be any labels."""
        with fitting(self) as draft:
            draft._fit_in_units(from_columns(rows, columns, values), True)
            draft.n_features_in_ = len(draft.column_ids_)
            draft.__dict__.pop("feature_names_in_", None)
            if all(isinstance(name, str) for name in draft.column_ids_.tolist()):
                draft.feature_names_in_ = draft.column_ids_.astype(object)
        return self

    def predict_cells(self, rows: ArrayLike, cols: ArrayLike) -> Floats:
        """The model's value at each (row, column), by id. An unknown id has no offset or factor."""
        check_is_fitted(self)
        row_of, column_of = _find("rows", self._rows, rows), _find("cols", self._columns, cols)
        if len(row_of) != len(column_of) and 1 not in (len(row_of), len(column_of)):
            raise ValueError(f"rows has {len(row_of)} entries but cols has {len(column_of)}")
        row_of, column_of = np.broadcast_arrays(row_of, column_of)
        return self._units.restore(self._model().predict(row_of, column_of), column_of)

    def recommend(self, row: Hashable | ArrayLike, n_items: int = 10) -> Any:
        """The ids of the `n_items` columns that this row has not rated, best first.

        A list, array or Series of rows gives a list of such arrays, and a tuple is one id. A row
        gets fewer if it has rated nearly all. An unknown row gets the best columns overall.
        """
        check_is_fitted(self)
        count = integer("n_items", n_items)
        is_one = isinstance(row, Hashable) and not isinstance(row, range)
        positions = _find("row", self._rows, [row] if is_one else row)
        lists = [self._best_unrated(position, count) for position in positions.tolist()]
        return lists[0] if is_one else lists

    def fold_in(self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike) -> Self:
        """Adds new rows from their cells, with the columns held as they are.

        `predict_cells` and `recommend` then know them. Cells in unknown columns are skipped.
        `rows` may be one id, for all the cells.
        """
        check_is_fitted(self)
        if is_one_label(rows):
            rows = np.repeat(check_labels("rows", [rows]), np.size(values))
        cells = from_columns(rows, columns, values)
        for known in cells.row_ids[self._rows.find(cells.row_ids) >= 0][:1].tolist():
            raise ValueError(f"The row {known!r} is in the model already: refit to change it")
        column_of = _find("columns", self._columns, cells.column_ids)[cells.columns]
        cells = replace(cells, column_ids=self.column_ids_, columns=column_of).take(column_of >= 0)
        with fitting(self) as draft:
            offsets, factors = self._solve_rows(self._units.remove(cells))
            is_alike = self.row_ids_.dtype.kind == cells.row_ids.dtype.kind
            draft.row_ids_ = np.concatenate(
                [self.row_ids_, cells.row_ids], dtype=None if is_alike else object
            )
            draft.row_offsets_ = np.r_[self.row_offsets_, offsets]
            draft.row_factors_ = np.r_[self.row_factors_, factors]
            draft._rows = LabelIndex(draft.row_ids_)
            draft._seen = sparse.vstack([self._seen, _pattern(cells)], format="csr")
        return self

    def transform(self, X: MatrixLike) -> Floats:
        """X as a dense array with its gaps filled. Each row is folded in from its own values."""
        check_is_fitted(self)
        cells = from_matrix(X, self, fitting=False)
        if (
            hasattr(X, "columns")
            and self._has_labels
            and not np.array_equal(cells.column_ids, self.column_ids_)
        ):
            raise ValueError("The columns of X must be column_ids_, in that order")
        advice = "Transform fewer rows at a time, or use predict_cells."
        check_memory("X filled", len(cells.row_ids), len(cells.column_ids), advice=advice)
        with serial_blas:
            offsets, factors = self._solve_rows(self._units.remove(cells))
        filled: Floats = (factors * self.singular_values_) @ self.column_factors_.T
        filled += offsets[:, None]
        filled += self.mean_ + self.column_offsets_
        if not self._units.are_plain:
            filled *= self.column_scales_
            filled += self.column_centers_
        filled[cells.rows, cells.columns] = cells.values
        return filled

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        names = np.asarray(super().get_feature_names_out(input_features))
        return (
            self.column_ids_.astype(str).astype(object)
            if self._has_labels and input_features is None
            else names
        )

    def _fit_in_units(self, cells: Cells, has_labels: bool) -> None:
        largest = max(cells.values.max(initial=0), -cells.values.min(initial=0))
        check_scale("X", largest, MAX_VALUE)
        standardize: bool | None
        if isinstance(self.standardize, str) and option("standardize", self.standardize, ["auto"]):
            standardize = None if self.center and self._chooses_alpha() else False
        else:
            standardize = flag("standardize", self.standardize)
        self._has_labels, units = has_labels, Units.choose(cells, standardize)
        self.column_centers_, self.column_scales_ = units.centers, units.scales
        self._fit(units.remove(cells))

    @property
    def _units(self) -> Units:
        return Units(self.column_centers_, self.column_scales_)

    def _settings(self) -> Settings:
        return Settings(
            real("tol", self.tol),
            integer("max_iter", self.max_iter),
            2**62 if self.max_rank is None else integer("max_rank", self.max_rank),
            positive("offset_shrinkage", self.offset_shrinkage) * flag("center", self.center),
            draw_seed(self.random_state),
        )

    def _fit_alpha(self, cells: Cells, solver: Solver, settings: Settings, alpha: float) -> None:
        if alpha == 0 and self.max_rank is None:
            raise ValueError(
                "alpha=0 needs max_rank: without either, any values in the gaps are optimal"
            )
        self.dual_gap_, allowed, has_converged, self.n_iter_ = solver.core.solve(alpha)
        if not has_converged:
            warnings.warn(
                f"The fit stopped with a duality gap of {self.dual_gap_:.3g}, above the "
                f"{allowed:.3g} that tol allows. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=4,
            )
        model = solver.model()
        self.alpha_, self._shrinkage = alpha, settings.shrinkage
        self.mean_ = model.mean
        self.row_offsets_, self.column_offsets_ = model.row_offsets, model.column_offsets
        self.row_factors_, self.column_factors_ = model.row_factors, model.column_factors
        self.singular_values_, self.rank_ = model.singular_values, len(model.singular_values)
        self.row_ids_, self.column_ids_ = cells.row_ids.copy(), cells.column_ids.copy()
        self._rows, self._columns = LabelIndex(self.row_ids_), LabelIndex(self.column_ids_)
        self._seen = _pattern(cells)

    def _best_unrated(self, position: int, count: int) -> NDArray[Any]:
        columns = np.arange(len(self.column_ids_))
        scores = self._units.restore(
            self._model().predict(np.full_like(columns, position), columns), columns
        )
        is_new = np.ones(len(columns), bool)
        if position >= 0:
            is_new[self._seen.indices[slice(*self._seen.indptr[position : position + 2])]] = False
        candidates = np.flatnonzero(is_new)
        if count < len(candidates):
            candidates = candidates[
                scores[candidates] >= np.partition(scores[candidates], -count)[-count]
            ]
        return self.column_ids_[candidates[np.argsort(-scores[candidates], kind="stable")[:count]]]

    def _model(self) -> Model:
        return Model(
            self.mean_,
            self.row_offsets_,
            self.column_offsets_,
            self.row_factors_,
            self.singular_values_,
            self.column_factors_,
        )

    def _solve_rows(self, cells: Cells) -> tuple[Floats, Floats]:
        """The offsets and factors that the fit's own optimality conditions give these rows."""
        count = len(cells.row_ids)
        values = cells.values - self.mean_ - self.column_offsets_[cells.columns]
        offsets = np.zeros(count)
        if self._shrinkage > 0:
            offsets = np.bincount(cells.rows, values, count) / (
                np.bincount(cells.rows, minlength=count) + self._shrinkage
            )
        roots = np.sqrt(self.singular_values_)
        ratings = replace(cells, values=values - offsets[cells.rows]).native()
        return offsets, ratings.solve_rows(self.column_factors_ * roots, self.alpha_) / roots


def _pattern(cells: Cells) -> Any:
    shape = len(cells.row_ids), len(cells.column_ids)
    marks = np.ones(len(cells.rows), bool)
    if (cells.rows[1:] >= cells.rows[:-1]).all():
        starts = np.searchsorted(cells.rows, np.arange(shape[0] + 1, dtype=cells.rows.dtype))
        return sparse.csr_matrix((marks, cells.columns.astype(np.int32), starts), shape)
    pattern = sparse.coo_matrix((marks, (cells.rows, cells.columns)), shape)
    pattern.has_canonical_format = True  # no cell is repeated, and their order does not matter
    return pattern.tocsr()


def _find(name: str, index: LabelIndex, ids: Any) -> Integers:
    labels = check_labels(name, [ids] if is_one_label(ids) else ids)
    positions = index.find(labels)
    if labels.size and positions.max() < 0:
        given, known = labels[:1].tolist()[0], index.known[:1].tolist()[0]
        if isinstance(given, str) != isinstance(known, str):
            raise ValueError(
                f"{name} has ids such as {given!r}, but those of the fit are such as {known!r}"
            )
    return positions
