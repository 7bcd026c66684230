"""The linear estimators: a regressor or a classifier, at one alpha or cross-validated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._checks import MAX_ALPHAS, integer
from .._limits import check_limit
from ..penalties import KSupport, Penalty
from ..penalties.elastic_net import check_penalty
from .base import FixedAlpha
from .cross_validated import CrossValidated
from .prediction import Classifier, Regressor
from .problem import Problem


@dataclass(eq=False, repr=False)
class _AnyPenalty(FixedAlpha):
    penalty: Penalty | None = None
    alpha: float | None = None

    def _penalty(self) -> Penalty:
        return check_penalty(self.penalty)


@dataclass(eq=False, repr=False)
class _KSupport(FixedAlpha):
    k: int = 10
    alpha: float | None = None

    def _penalty(self) -> Penalty:
        return KSupport(self.k)


@dataclass(eq=False, repr=False)
class _AnyPenaltyCV(CrossValidated):
    penalty: Penalty | Sequence[Penalty] | None = None
    alphas: int | ArrayLike = 50

    def _penalties(self, problem: Problem) -> list[Penalty]:
        if not isinstance(self.penalty, list | tuple):
            return [check_penalty(self.penalty)]
        if not self.penalty:
            raise ValueError("penalty is an empty list")
        return [check_penalty(each) for each in self.penalty]


@dataclass(eq=False, repr=False)
class _KSupportCV(CrossValidated):
    ks: int | Sequence[int] = 10
    alphas: int | ArrayLike = 32

    @property
    def k_(self) -> int:
        """The chosen k."""
        assert isinstance(self.penalty_, KSupport)
        return self.penalty_.k

    def _penalties(self, problem: Problem) -> list[Penalty]:
        if np.ndim(self.ks) == 0:
            count = check_limit("ks", integer("ks", self.ks), MAX_ALPHAS)
            spaced = np.geomspace(1, problem.layout.n_features, count)
            return [KSupport(k) for k in np.unique(spaced.round().astype(int)).tolist()]
        if np.size(self.ks) == 0:
            raise ValueError("ks is empty")
        return [KSupport(integer("each of ks", k)) for k in self.ks]  # type: ignore[union-attr]


@dataclass(eq=False, repr=False)
class SparseRegressor(Regressor, _AnyPenalty):
    """Linear regression with any penalty.

    Minimises the weighted mean of loss(y, offset + Xw + b), plus alpha·penalty(w).

    Parameters
    ----------
    penalty : Penalty, default=L1()
    alpha : float, default=None
        By default a twentieth of alpha_max, the least alpha that gives w = 0. A squared norm has no
        alpha_max, and takes a twentieth of the alpha that halves the fit along its first direction.
        The elastic net takes the smaller of the two.
    loss : {"squared", "huber", "poisson"}, default="squared"
        Half the deviance: ½(y − η)², Huber's function of y − η, or exp η − y + y·(log y − η).
    delta : float, default=None
        Where Huber's loss turns linear. By default, 1.345 robust standard deviations of the
        residuals of a pilot fit.
    fit_intercept : bool, default=True
    standardize : bool, default=False
        Penalise the coefficients of columns scaled to unit variance. `coef_` stays in X's units.
    tol : float, default=1e-6
        The duality gap allowed, as a share of the objective of the model that has only the
        intercept and the unpenalised features.
    max_iter : int, default=None
        Outer rounds allowed: by default 200, or 20,000 of ten steps each for FISTA.
    solver : {"auto", "fista"}, default="auto"
        Working sets with coordinate and Newton steps, or accelerated proximal gradient steps.
    warm_start : bool, default=False
        Start from the last fit.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    coef_ : array of shape (n_features,), or (n_targets, n_features), or (n_tasks, n_features)
    intercept_ : float, or array with one for each target or task
    tasks_ : array or None
        The tasks, in the order of `coef_`.
    dual_gap_ : float
        No coefficients have an objective lower by more than this.
    n_iter_ : int
        Outer rounds, counting the one that certifies.
    penalty_, alpha_, loss_, delta_
        The values used.
    selected_groups_ : list
        With a group or tree penalty, the names of the groups that are not zero, strongest first.
    group_strengths_ : dict
        Each group's norm, by name. For `LatentGroup`, that of the group's own part.
    n_unmeasured_ : int
        How many of the groups' named members are not columns of X.
    """

    loss: str = "squared"


@dataclass(eq=False, repr=False)
class SparseClassifier(Classifier, _AnyPenalty):
    """Linear classification with any penalty.

    Parameters
    ----------
    loss : {"logistic", "multinomial", "squared"}, default="logistic"
        "logistic" is multinomial beyond two classes. "squared" fits ±1, one class against the
        rest, and gives no probabilities. With many classes, a penalty on vectors applies to each
        one's row of `coef_`, and the penalties are summed.
    class_weight : dict or "balanced", default=None
        Multiplies the sample weights. "balanced" gives the classes equal total weights.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)

    The other parameters and attributes are those of `SparseRegressor`.
    """

    loss: str = "logistic"


@dataclass(eq=False, repr=False)
class KSupportRegressor(Regressor, _KSupport):
    """`SparseRegressor` with the penalty `KSupport(k)`, half the squared k-support norm."""

    loss: str = "squared"


@dataclass(eq=False, repr=False)
class KSupportClassifier(Classifier, _KSupport):
    """`SparseClassifier` with the penalty `KSupport(k)`, half the squared k-support norm."""

    loss: str = "logistic"


@dataclass(eq=False, repr=False)
class SparseRegressorCV(Regressor, _AnyPenaltyCV):
    """`SparseRegressor` with the penalty and alpha chosen by cross-validation.

    Parameters
    ----------
    penalty : Penalty or list of them, default=L1()
        `ElasticNet()` with no `l1_ratio` stands for four ratios that suit the data's units.
    alphas : int or array, default=50
        The alphas, or how many to space from the empty model down by a factor of `eps`.
    eps : float, default=None
        By default 1e-2, or 1e-4 for a squared norm, and the grid then grows downwards until it
        has clearly passed the best alpha or the fit has stopped changing.
    cv : int, splitter or iterable of (train, test) indices, default=None
        A count, by default 5, gives shuffled folds with a fixed seed, stratified for classes.
    scoring : str or callable, default=None
        Any scikit-learn scorer. By default, minus the held-out loss.
    one_standard_error : bool, default=False
        Choose the simplest model that scores within one standard error of the best.
    n_jobs : int, default=None
        The folds that are fitted at once, with the cores shared among them. By default, or with
        -1, one for each core. They run on threads, or on the backend of `joblib.parallel_config`.

    Attributes
    ----------
    penalty_, alpha_
        The choice.
    alphas_ : array
        The alphas that were tried with `penalty_`.
    cv_results_ : dict
        Columns for a DataFrame, with a row for each penalty and alpha.
    best_index_ : int
        The chosen row.
    best_score_ : float
        Its mean score.

    The other parameters and attributes are those of `SparseRegressor`. `standardize` uses each
    fold's training rows alone.
    """

    loss: str = "squared"


@dataclass(eq=False, repr=False)
class SparseClassifierCV(Classifier, _AnyPenaltyCV):
    """`SparseClassifier` with the penalty and alpha chosen as in `SparseRegressorCV`."""

    loss: str = "logistic"


@dataclass(eq=False, repr=False)
class KSupportRegressorCV(Regressor, _KSupportCV):
    """`KSupportRegressor` with k and alpha chosen by cross-validation.

    Parameters
    ----------
    ks : int or sequence of int, default=10
        The values of k, or how many to space evenly in the logarithm from 1 to n_features.
    alphas : int or array, default=32

    Attributes
    ----------
    k_ : int

    The other parameters and attributes are those of `SparseRegressorCV`.
    """

    loss: str = "squared"


@dataclass(eq=False, repr=False)
class KSupportClassifierCV(Classifier, _KSupportCV):
    """`KSupportClassifier` with k and alpha chosen as in `KSupportRegressorCV`."""

    loss: str = "logistic"
