"""For each family of estimators: the private state that is stored, and what must hold of a fit.

Parameters and public attributes are stored under their own names. Private state has the names given
here, which belong to the file format, so that the estimators' insides are free to change.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics.pairwise import kernel_metrics

from .._labels import LabelIndex
from ..dictionary.learner import ATOM_SETS, Learner
from ..dictionary.learning import DictionaryLearning
from ..kernels import _FeatureMap
from ..linear.base import LinearModel
from ..linear.cross_validated import CrossValidated
from ..penalties import Penalty
from .shapes import Array, Nullable, Shapes, floats, labels, require

State = dict[str, Any]


class Family:
    """As it stands, that of the penalties, which are never fitted."""

    #: Public attributes that are stored as part of the state.
    in_state: tuple[str, ...] = ()

    def state(self, model: Any) -> State:
        return {}

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        """Checks the attributes, which the model has by now, and gives it its state."""


class Paths(Family):
    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        has_outputs = np.ndim(model.intercepts) > 1
        shapes.check(
            vars(model),
            alphas=floats("alphas"),
            coefs=Array(("alphas", "coefficients"), "f", is_finite=True, is_sparse=True),
            intercepts=floats("alphas", "outputs") if has_outputs else floats("alphas"),
            gaps=Array(("alphas",), "f"),
            n_iters=Array(("alphas",), "iu"),
            null_objective=Real,
            classes=Nullable(labels("classes")),
            tasks=Nullable(labels("outputs")),
            delta=Nullable(Real),
        )
        shapes.lengths["features"], rest = divmod(
            shapes.lengths["coefficients"], shapes.lengths.get("outputs", 1)
        )
        require(rest == 0, "coefs does not have as many columns for each output")
        shapes.check(vars(model), feature_names=Nullable(labels("features")))


def _check_estimator(model: Any, shapes: Shapes, **rules: Any) -> None:
    shapes.check(vars(model), n_features_in_=Integral, n_iter_=Integral)
    require(model.n_features_in_ > 0, "n_features_in_ is not positive")
    shapes.lengths["features"] = model.n_features_in_
    if hasattr(model, "feature_names_in_"):
        rules["feature_names_in_"] = labels("features")
    shapes.check(vars(model), **rules)


def _check_search(model: Any, shapes: Shapes) -> None:
    shapes.check(vars(model), alphas_=floats("alphas"), cv_results_=dict, best_score_=Real)
    columns = {"alpha": floats("trials"), "mean_test_score": Array(("trials",), "f")}
    shapes.check(model.cv_results_, **columns)
    lengths = set(map(len, model.cv_results_.values()))
    require(len(lengths) == 1, "the columns of cv_results_ differ in length")


class Linear(Family):
    def state(self, model: Any) -> State:
        return {"latent_coef": model._latent_values}

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        self._check_predictor(model, shapes)
        shapes.check(vars(model), penalty_=Penalty, dual_gap_=Real)
        if isinstance(model, CrossValidated):
            _check_search(model, shapes)
            shapes.check(vars(model), best_index_=Integral)
            require(0 <= model.best_index_ < shapes.lengths["trials"], "best_index_ is no row")
        shapes.check(state, latent_coef=Nullable(floats("outputs", "memberships")))
        model._latent_values = state["latent_coef"]

    def _check_predictor(self, model: Any, shapes: Shapes) -> None:
        _check_estimator(model, shapes, coef_=np.ndarray, loss_=model._losses, alpha_=Real)
        if model.coef_.ndim == 1 and not model._classifies:
            shapes.check(vars(model), coef_=floats("features"), intercept_=Real, tasks_=type(None))
            require(np.isfinite(model.intercept_), "intercept_ is NaN or infinite")
            shapes.lengths["outputs"] = 1
            return
        shapes.check(
            vars(model),
            coef_=floats("outputs", "features"),
            intercept_=floats("outputs"),
            tasks_=Nullable(labels("outputs")),
        )
        if model._classifies:
            shapes.check(vars(model), classes_=labels("classes"))
            scores = len(model.coef_) if model.tasks_ is None else 1
            require(len(model.classes_) == max(scores, 2), "classes_ does not match coef_")


class ReducedRank(Linear):
    def state(self, model: Any) -> State:
        return {}

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        self._check_predictor(model, shapes)
        shapes.check(
            vars(model), components_=floats("rank", "features"), loadings_=floats("outputs", "rank")
        )


class Kernels(Family):
    in_state = ("feature_maps_", "model_")

    def state(self, model: Any) -> State:
        maps = model.feature_maps_.values()
        return {
            "names": list(model.feature_maps_),
            "kernels": [each.kernel for each in maps],
            "rows": next(iter(maps)).rows,
            "projections": [each.projection for each in maps],
            "linear_model": model.model_,
        }

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        _check_estimator(model, shapes, kernel_weights_=dict)
        shapes.check(state, names=list, kernels=list, projections=list, linear_model=LinearModel)
        shapes.check(state, rows=floats("rows", "features"))
        model.model_, model.feature_maps_, width = state["linear_model"], {}, 0
        for name, kernel, projection in zip(
            state["names"], state["kernels"], state["projections"], strict=True
        ):
            shapes.check(
                {"kernel": kernel, "projection": projection},
                kernel=(*kernel_metrics(), "precomputed"),
                projection=floats("rows", "width"),
            )
            width += shapes.lengths.pop("width")
            model.feature_maps_[name] = _FeatureMap(kernel, state["rows"], projection)
        require(model.model_.n_features_in_ == width, "the kernels do not match the linear model")
        require(is_classifier(model.model_) == is_classifier(model), "linear_model is another kind")
        if is_classifier(model):
            shapes.lengths["classes"] = len(model.model_.classes_)
            shapes.check(vars(model), classes_=labels("classes"))


class Completion(Family):
    def state(self, model: Any) -> State:
        return {
            "observed": model._seen,
            "has_labels": model._has_labels,
            "shrinkage": model._shrinkage,
        }

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        _check_estimator(
            model,
            shapes,
            row_ids_=labels("rows"),
            column_ids_=labels("features"),
            row_factors_=floats("rows", "rank"),
            singular_values_=floats("rank"),
            column_factors_=floats("features", "rank"),
            row_offsets_=floats("rows"),
            column_offsets_=floats("features"),
            column_centers_=floats("features"),
            column_scales_=floats("features"),
            mean_=Real,
            alpha_=Real,
            dual_gap_=Real,
            rank_=Integral,
        )
        require(model.rank_ == shapes.lengths["rank"], "rank_ does not match the factors")
        require((model.singular_values_ >= 0).all(), "singular_values_ has a negative one")
        require(np.isfinite(model.mean_), "mean_ is NaN or infinite")
        if hasattr(model, "cv"):
            _check_search(model, shapes)
        observed = Array(("rows", "features"), "b", is_sparse=True)
        shapes.check(state, observed=observed, has_labels=bool, shrinkage=Real)
        _check_weights(alpha_=model.alpha_, shrinkage=state["shrinkage"])
        model._seen, model._has_labels = state["observed"], state["has_labels"]
        model._shrinkage = state["shrinkage"]
        model._rows, model._columns = LabelIndex(model.row_ids_), LabelIndex(model.column_ids_)


def _check_weights(**weights: float) -> None:
    for name, weight in weights.items():
        require(0 <= weight < np.inf, f"{name} cannot be {weight}")


class Dictionary(Family):
    def state(self, model: Any) -> State:
        learner = model._learner
        return {
            "atoms": learner.atoms,
            "atom_set": learner.kind,
            "curvatures": learner.curvatures,
            "pulls": learner.pulls,
            "is_masked": learner.is_masked,
            "idle": learner.idle,
            "n_seen": learner.seen,
        }

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        atoms = floats("atoms", "features")
        _check_estimator(model, shapes, components_=atoms, alpha_=Real)
        require(len(model.components_), "components_ is empty")
        shapes.check(state, is_masked=bool, atom_set=tuple(ATOM_SETS), n_seen=Integral)
        curvatures = atoms if state["is_masked"] else floats("atoms", "atoms")
        shapes.check(state, atoms=atoms, curvatures=curvatures, pulls=atoms, idle=floats("atoms"))
        _check_weights(alpha_=model.alpha_, n_seen=state["n_seen"])
        model._learner = Learner(
            atoms=np.asarray(state["atoms"], float),
            kind=state["atom_set"],
            curvatures=np.asarray(state["curvatures"], float),
            pulls=np.asarray(state["pulls"], float),
            is_masked=state["is_masked"],
            idle=state["idle"],
            seen=state["n_seen"],
        )


class Topics(Family):
    def state(self, model: Any) -> State:
        return {"dictionary": model._model}

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        topics = floats("topics", "features")
        _check_estimator(model, shapes, components_=topics, parents_=Array(("topics",), "i"))
        shapes.check(state, dictionary=DictionaryLearning)
        shapes.check(vars(state["dictionary"]), components_=topics)
        model._model = state["dictionary"]


class PrincipalComponents(Family):
    def state(self, model: Any) -> State:
        return {"projector": model._projector}

    def restore(self, model: Any, state: State, shapes: Shapes) -> None:
        _check_estimator(
            model,
            shapes,
            components_=floats("components", "features"),
            mean_=floats("features"),
            explained_variance_=Array(("components",), "f"),
            explained_variance_ratio_=Array(("components",), "f"),
            n_components_=Integral,
        )
        for name in vars(model).keys() & {"strengths_", "l1_", "upper_bound_"}:
            shapes.check(vars(model), **{name: Array(("components",), "f")})
        require(model.n_components_ == len(model.components_), "n_components_ is not their count")
        shapes.check(state, projector=floats("features", "components"))
        model._projector = state["projector"]
