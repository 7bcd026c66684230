"""The classes that a file may hold, and an object of one as a record of plain sections."""

import inspect
from typing import Any

from sklearn import config_context
from sklearn.utils.validation import check_is_fitted

from .. import penalties
from ..completion.cross_validated import MatrixCompletionCV
from ..completion.estimator import MatrixCompletion
from ..components.cardinality import CardinalityPCA
from ..components.projector import ElasticNetPCA
from ..components.synthesis import SparsePCA, StructuredPCA
from ..dictionary.learning import DictionaryLearning
from ..dictionary.topics import TopicTree
from ..kernels import MultipleKernelClassifier, MultipleKernelRegressor
from ..linear import estimators
from ..linear.path import Path
from ..linear.reduced_rank import ReducedRankClassifier, ReducedRankRegressor
from . import families
from .shapes import Shapes, require

_MEMBERS: dict[families.Family, list[type]] = {
    families.Family(): [
        penalties.L1,
        penalties.ElasticNet,
        penalties.KSupport,
        penalties.Group,
        penalties.OverlappingGroup,
        penalties.LatentGroup,
        penalties.Tree,
        penalties.MultiTask,
        penalties.TraceNorm,
        penalties.SpectralKSupport,
    ],
    families.Paths(): [Path],
    families.Linear(): [
        estimators.SparseRegressor,
        estimators.SparseClassifier,
        estimators.SparseRegressorCV,
        estimators.SparseClassifierCV,
        estimators.KSupportRegressor,
        estimators.KSupportClassifier,
        estimators.KSupportRegressorCV,
        estimators.KSupportClassifierCV,
    ],
    families.ReducedRank(): [ReducedRankRegressor, ReducedRankClassifier],
    families.Kernels(): [MultipleKernelRegressor, MultipleKernelClassifier],
    families.Completion(): [MatrixCompletion, MatrixCompletionCV],
    families.Dictionary(): [DictionaryLearning],
    families.Topics(): [TopicTree],
    families.PrincipalComponents(): [SparsePCA, StructuredPCA, ElasticNetPCA, CardinalityPCA],
}
FAMILY_OF = {cls: family for family, classes in _MEMBERS.items() for cls in classes}
_CLASS_NAMED = {cls.__name__: cls for cls in FAMILY_OF}

SECTIONS = ("parameters", "attributes", "state", "settings")
_ROUTED_METHODS = (
    "fit",
    "partial_fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "transform",
    "inverse_transform",
)

Sections = dict[str, dict[str, Any]]


class NewerFileError(ValueError):
    """The file uses something that this release does not know."""


def take_apart(model: Any) -> Sections:
    """Attributes that the user added are kept with the fitted ones."""
    family, held = FAMILY_OF[type(model)], vars(model)
    names = inspect.signature(type(model)).parameters
    is_estimator = hasattr(model, "fit")
    if is_estimator:
        check_is_fitted(model, "n_features_in_")
    return {
        "parameters": {name: held[name] for name in names},
        "attributes": {
            name: value
            for name, value in held.items()
            if not (name.startswith("_") or name in names or name in family.in_state)
        },
        "state": family.state(model),
        "settings": _settings(model) if is_estimator else {},
    }


def assemble(class_name: str, sections: Sections) -> Any:
    """A parameter that the sections lack, as those from before it was added do, has its default."""
    if class_name not in _CLASS_NAMED:
        raise NewerFileError(f"the class {class_name!r}")
    cls = _CLASS_NAMED[class_name]
    for name in sorted(sections["parameters"].keys() - inspect.signature(cls).parameters.keys()):
        raise NewerFileError(f"the parameter {name!r} of {class_name}")
    model = cls(**sections["parameters"])
    for name, value in sections["attributes"].items():
        is_taken = name.startswith("_") or hasattr(cls, name) or name in vars(model)
        require(not is_taken, f"{name} cannot be an attribute of {class_name}")
        vars(model)[name] = value
    FAMILY_OF[cls].restore(model, sections["state"], Shapes())
    _apply_settings(model, sections["settings"])
    return model


def _settings(estimator: Any) -> dict[str, Any]:
    """What `set_output` and the `set_…_request` methods were told."""
    settings, routing = {}, estimator.get_metadata_routing()
    if output := getattr(estimator, "_sklearn_output_config", {}).get("transform"):
        settings["output"] = output
    for method in _ROUTED_METHODS:
        requests = getattr(routing, method).requests
        if chosen := {name: alias for name, alias in requests.items() if alias is not None}:
            settings[method] = chosen
    return settings


def _apply_settings(estimator: Any, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if name == "output":
            estimator.set_output(transform=value)
        elif name in _ROUTED_METHODS:
            with config_context(enable_metadata_routing=True):
                getattr(estimator, f"set_{name}_request")(**value)
        else:
            raise NewerFileError(f"the setting {name!r}")
