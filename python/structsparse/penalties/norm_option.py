"""The name `norm`, which is both a parameter of the group penalties and a method of every norm."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from .._checks import option


class _CallableName(str):
    """A string that, when called, evaluates a penalty."""

    evaluate: Callable[[ArrayLike], Any]

    def __call__(self, w: ArrayLike) -> Any:
        return self.evaluate(w)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class NormOption:
    """Lets `penalty.norm` equal "l2" or "linf", and `penalty.norm(w)` be the norm of w."""

    @property
    def norm(self) -> Any:
        """The parameter, "l2" or "linf". Called as `norm(w)`, the norm of w."""
        name = _CallableName(vars(self)["norm"])
        name.evaluate = self  # type: ignore[assignment]
        return name

    @norm.setter
    def norm(self, name: Any) -> None:
        vars(self)["norm"] = str(name) if isinstance(name, _CallableName) else name

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)  # type: ignore[misc]
        return params | {"norm": vars(self)["norm"]}


def is_linf(penalty: object) -> bool:
    return option("norm", vars(penalty).get("norm", "l2"), ("l2", "linf")) == "linf"
