"""Compares the lasso, the elastic net and the k-support norm, each tuned by cross-validation."""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures, scale

from . import L1, ElasticNet, KSupport, KSupportRegressorCV, SparseRegressorCV
from ._typing import Floats
from .datasets import make_correlated_blocks

ROW = "{:<12} {:>9} {:>10}  {:<34} {:>11} {:>8}"


def problems() -> Iterator[tuple[str, list[Floats]]]:
    """A title, and the training and test parts of X and then of y."""
    X, y = load_diabetes(return_X_y=True)
    X = PolynomialFeatures(2, include_bias=False).fit_transform(scale(X))
    title = "Diabetes (Efron et al. 2004), with squares and products"
    yield title, train_test_split(X, y, test_size=0.3, random_state=0)
    blocks = make_correlated_blocks(random_state=0)
    title = "Correlated blocks (Argyriou et al. 2012), 15 true features"
    yield title, train_test_split(blocks.X, blocks.y, train_size=100, shuffle=False)


def describe(model: Any) -> str:
    alpha = f"alpha={model.alpha_:.3g}"
    if isinstance(model.penalty_, KSupport):
        return f"k={model.penalty_.k}, {alpha}"
    if isinstance(model.penalty_, ElasticNet):
        return f"l1_ratio={model.penalty_.l1_ratio:.3g}, {alpha}"
    return alpha


def main() -> None:
    argparse.ArgumentParser("python -m structsparse", description=__doc__).parse_args()
    for title, (X, X_test, y, y_test) in problems():
        print(f"\n{title}: {len(y)} training rows, {len(y_test)} test rows, {X.shape[1]} features")
        print(ROW.format("", "test MSE", "non-zeros", "chosen", "duality gap", "time"))
        for name, model in {
            "lasso": SparseRegressorCV(L1(), standardize=True),
            "elastic net": SparseRegressorCV(ElasticNet(), standardize=True),
            "k-support": KSupportRegressorCV(standardize=True),
        }.items():
            start = time.perf_counter()
            model.fit(X, y)
            seconds = time.perf_counter() - start
            error = np.mean((model.predict(X_test) - y_test) ** 2)
            cells = f"{error:.4g}", np.count_nonzero(model.coef_), describe(model)
            print(ROW.format(name, *cells, f"{model.dual_gap_:.1e}", f"{seconds:.3f} s"))


if __name__ == "__main__":
    main()
