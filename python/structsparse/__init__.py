"""Sparse learning with structure, with a duality gap for every fit."""

from importlib import import_module
from types import ModuleType

from . import datasets, penalties
from .linear.estimators import (
    KSupportClassifier,
    KSupportClassifierCV,
    KSupportRegressor,
    KSupportRegressorCV,
    SparseClassifier,
    SparseClassifierCV,
    SparseRegressor,
    SparseRegressorCV,
)
from .linear.path import Path, fit_path
from .penalties import L1, ElasticNet, KSupport

__version__ = "0.1.0"

__all__ = [
    "L1",
    "ElasticNet",
    "KSupport",
    "KSupportClassifier",
    "KSupportClassifierCV",
    "KSupportRegressor",
    "KSupportRegressorCV",
    "Path",
    "SparseClassifier",
    "SparseClassifierCV",
    "SparseRegressor",
    "SparseRegressorCV",
    "datasets",
    "fit_path",
    "penalties",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # needs Matplotlib, which is optional
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
