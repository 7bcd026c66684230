"""From the ways that users write groups to arrays of column positions."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from .._checks import numbers, option
from .._labels import is_one_label
from .._limits import MAX_ENTRIES, MAX_SIDE, check_limit, check_scale
from .._typing import Floats, Integers
from .base import Layout


@dataclass(frozen=True)
class Membership:
    """One entry of `group` and `column` for each member of each group, group after group."""

    names: list[Hashable]
    group: Integers
    column: Integers
    #: Whether the names are the user's own, and not positions in a list.
    is_named: bool
    #: Distinct members that no column has the name of, and the groups that had no others.
    n_unmeasured: int = 0
    skipped: tuple[Hashable, ...] = ()

    def sizes(self) -> Integers:
        return np.bincount(self.group, minlength=len(self.names))

    def per_group(self, weights: Any, default: Floats) -> Floats:
        """Weights from a dict by name, or a sequence in order. Other groups get the default."""
        if weights is None:
            return default
        values = default.copy()
        if hasattr(weights, "keys"):
            given = dict(weights)
            if unknown := set(given).difference(self.names, self.skipped):
                raise ValueError(f"weights names groups that do not exist: {_few(unknown)}")
            pairs = zip(self.names, default, strict=True)
            values = numbers("weights", [given.get(name, usual) for name, usual in pairs])
        elif self.is_named:
            raise ValueError(
                "weights for labelled or named groups must be a dict from name to weight"
            )
        else:
            listed, count = numbers("weights", weights), self.count_listed()
            if listed.shape != (count,):
                raise ValueError(f"weights must have one entry for each of the {count} groups")
            positions = [name for name in self.names if isinstance(name, int)]
            values[: len(positions)] = listed[positions]
        if values.shape != default.shape or not (values >= 0).all():
            raise ValueError("weights must be non-negative numbers, and not NaN")
        check_scale("weights", values[values < np.inf])
        return values

    def count_listed(self) -> int:
        return sum(isinstance(name, int) for name in self.names) + len(self.skipped)


def resolve(groups: Any, layout: Layout) -> Membership:
    if isinstance(groups, str | bytes) or not hasattr(groups, "__len__"):
        raise TypeError(
            f"groups must be labels, a list of groups or a dict of them, not {groups!r}. "
            "For a GMT file, give structsparse.groups.read_gmt(path)."
        )
    if len(groups) == 0:
        raise ValueError("groups is empty")
    if isinstance(groups, Mapping):
        return _from_lists(list(groups), list(groups.values()), True, layout)
    is_group = [not is_one_label(each) for each in groups]
    if all(is_group):
        positions = list(range(len(groups)))
        names = list(groups.keys()) if hasattr(groups, "keys") else positions  # a Series has names
        return _from_lists(names, list(groups), names != positions, layout)
    if any(is_group):
        raise TypeError("groups mixes labels with lists of members")
    return _from_labels(groups, layout)


def resolve_alone(groups: Any) -> tuple[Membership, int]:
    """For when there is no X: also gives the number of features that the groups imply."""
    is_listed = not (is_one_label(groups) or isinstance(groups, Mapping))
    if is_listed and all(map(is_one_label, groups)):
        return resolve(groups, Layout(len(groups))), len(groups)
    membership = resolve(groups, Layout(MAX_SIDE))
    return membership, int(membership.column.max()) + 1


def _from_labels(labels: Any, layout: Layout) -> Membership:
    if layout.feature_names is not None and layout.is_keyed_by_name(labels):
        labels = [labels.get(name) for name in layout.feature_names]
    labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if len(labels) != layout.n_features:
        raise ValueError(
            f"groups has {len(labels)} labels, but there are {layout.n_features} features"
        )
    members = defaultdict(list)
    for column, label in enumerate(labels):
        if isinstance(label, str) or str(label) not in ("None", "nan", "<NA>"):
            members[label].append(column)
    if not members:
        raise ValueError("groups has only missing labels")
    return _from_positions(list(members), list(members.values()), True, layout.n_features)


def _from_lists(names: list[Any], lists: list[Any], is_named: bool, layout: Layout) -> Membership:
    for name, members in zip(names, lists, strict=True):
        if isinstance(members, str) or not hasattr(members, "__len__"):
            raise TypeError(f"The group {name!r} must be a sequence of members, not {members!r}")
        if len(members) == 0:
            raise ValueError(f"The group {name!r} is empty")
    check_limit("The members of groups", sum(map(len, lists)), MAX_ENTRIES)
    if any(isinstance(next(iter(members)), str) for members in lists):
        return _from_names(names, lists, is_named, layout)
    labels = layout.feature_names
    if labels is not None and any(
        isinstance(label, Integral) and label != j for j, label in enumerate(labels)
    ):
        raise ValueError(
            "groups holds integers, and so do the names of X's columns. To mean names, give the "
            "members as strings; to mean positions, pass X.to_numpy()."
        )
    return _from_positions(names, lists, is_named, layout.n_features)


def _from_names(names: list[Any], lists: list[Any], is_named: bool, layout: Layout) -> Membership:
    if layout.feature_names is None:
        raise ValueError(
            "groups names its members, so X must be a DataFrame with those columns. In a "
            'pipeline, call set_output(transform="pandas") so that the names reach this step.'
        )
    columns = defaultdict(list)
    for column, label in enumerate(layout.feature_names):
        columns[str(label)].append(column)
    everyone = {member for members in lists for member in members}
    if not all(isinstance(member, str) for member in everyone):
        raise TypeError("groups mixes column names with other members")
    _reject_other_case(everyone, set(columns))
    found = {
        name: [column for member in members for column in columns.get(member, ())]
        for name, members in zip(names, lists, strict=True)
    }
    measured = {name: positions for name, positions in found.items() if positions}
    if not measured:
        raise ValueError(
            f"No group member is among the columns of X. Members look like {_few(everyone)} and "
            f"columns like {_few(columns)}: are they the same kind of identifier?"
        )
    return replace(
        _from_positions(list(measured), list(measured.values()), is_named, layout.n_features),
        n_unmeasured=len(everyone.difference(columns)),
        skipped=tuple(name for name in found if name not in measured),
    )


def _reject_other_case(members: set[str], columns: set[str]) -> None:
    """Mouse and human genes differ in case, but a few, such as C3, match and would be fitted."""
    lowered = {name.lower() for name in columns}
    near = {member for member in members - columns if member.lower() in lowered}
    if len(near) > (matched := len(members & columns)):
        raise ValueError(
            f"{matched} group members are columns of X, and {len(near)} more, such as "
            f"{_few(near)}, differ from one only in case. Give them the same case, as with "
            "X.rename(columns=str.upper)."
        )


def _from_positions(names: list[Any], lists: list[Any], is_named: bool, size: int) -> Membership:
    column = np.array([member for members in lists for member in members])
    if column.dtype.kind not in "iu" or column.ndim != 1:
        raise TypeError(
            f"Group members must be integer positions or column names, not {column.dtype}"
        )
    if column.max() <= 1 and column.min() >= 0 and min(map(len, lists)) > 2:
        raise ValueError(
            "groups looks like a matrix of 0 and 1, but must list each group's column positions: "
            "apply numpy.flatnonzero to each group"
        )
    group = np.repeat(np.arange(len(lists)), [len(members) for members in lists])
    for entry in np.flatnonzero((column < 0) | (column >= size))[:1]:
        raise ValueError(
            f"The group {names[group[entry]]!r} has the index {column[entry]}, "
            f"which is out of range for {size} features"
        )
    column = column.astype(np.intp)
    first = np.sort(np.unique(group * size + column, return_index=True)[1])  # a repeat counts once
    return Membership(names, group[first], column[first], is_named)


def cover(membership: Membership, ungrouped: object, layout: Layout) -> tuple[Membership, Integers]:
    """Applies `ungrouped`. Returns the groups, and the columns that are to be free."""
    if ungrouped is not None:
        option("ungrouped", ungrouped, ("drop", "singleton", "free"))
    left = np.flatnonzero(np.bincount(membership.column, minlength=layout.n_features) == 0)
    if left.size and ungrouped is None:
        raise ValueError(
            f"{left.size} of the {layout.n_features} features are in no group. Choose "
            'ungrouped="drop" to leave them out, "singleton" to give each a group of its own '
            '(many of them can crowd out the real groups), or "free" to fit them unpenalised.'
        )
    if ungrouped == "singleton":
        labels = layout.feature_names
        names = list(membership.names)
        taken = set(names)
        for column in left.tolist():
            name = f"x{column}" if labels is None else str(labels[column])
            names.append(f"{name} (column {column})" if name in taken else name)
            taken.add(names[-1])
        membership = replace(
            membership,
            names=names,
            group=np.r_[membership.group, len(membership.names) + np.arange(left.size)],
            column=np.r_[membership.column, left],
        )
    return membership, left if ungrouped == "free" else left[:0]


def _few(values: Any) -> str:
    return ", ".join(map(repr, sorted(map(str, values))[:4]))
