"""Sparse learning with structure, with a duality gap for every convex fit."""

from importlib import import_module
from types import ModuleType

from . import datasets, groups, image, penalties
from .completion.cross_validated import MatrixCompletionCV
from .completion.estimator import MatrixCompletion
from .components.cardinality import CardinalityPCA
from .components.projector import ElasticNetPCA
from .components.synthesis import SparsePCA, StructuredPCA
from .dictionary.coding import sparse_encode
from .dictionary.learning import DictionaryLearning
from .dictionary.topics import TopicTree
from .inspection import top_features
from .kernels import MultipleKernelClassifier, MultipleKernelRegressor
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
from .linear.reduced_rank import ReducedRankClassifier, ReducedRankRegressor
from .penalties import (
    L1,
    ElasticNet,
    Group,
    KSupport,
    LatentGroup,
    MultiTask,
    OverlappingGroup,
    SpectralKSupport,
    TraceNorm,
    Tree,
)
from .storage.files import load, save

__version__ = "0.1.0"

__all__ = [
    "L1",
    "CardinalityPCA",
    "DictionaryLearning",
    "ElasticNet",
    "ElasticNetPCA",
    "Group",
    "KSupport",
    "KSupportClassifier",
    "KSupportClassifierCV",
    "KSupportRegressor",
    "KSupportRegressorCV",
    "LatentGroup",
    "MatrixCompletion",
    "MatrixCompletionCV",
    "MultiTask",
    "MultipleKernelClassifier",
    "MultipleKernelRegressor",
    "OverlappingGroup",
    "Path",
    "ReducedRankClassifier",
    "ReducedRankRegressor",
    "SparseClassifier",
    "SparseClassifierCV",
    "SparsePCA",
    "SparseRegressor",
    "SparseRegressorCV",
    "SpectralKSupport",
    "StructuredPCA",
    "TopicTree",
    "TraceNorm",
    "Tree",
    "datasets",
    "fit_path",
    "groups",
    "image",
    "load",
    "penalties",
    "save",
    "sparse_encode",
    "top_features",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # needs Matplotlib, which is optional
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
