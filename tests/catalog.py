"""Every penalty, for vectors of `SIZE` entries. One joins the shared tests by being listed."""

import numpy as np

from structsparse.penalties import (
    L1,
    ElasticNet,
    Group,
    KSupport,
    LatentGroup,
    OverlappingGroup,
    Tree,
)

SIZE = 12
WEIGHTS = np.linspace(0.5, 2, SIZE)
FREE_AND_EXCLUDED = np.array([0, 1, np.inf, 2, 0, 0.5, 1, 1, np.inf, 1, 3, 1])
LABELS = [2, 2, 0, 1, 0, 0, 3, 1, 2, 4, 4, 2]
OVERLAPS = [[0, 1, 2, 3], [2, 3, 4, 5], [5, 6, 7], [7, 8, 9, 0], [10], [9, 10, 11, 1, 6]]
MEMBER_WEIGHTS = [np.linspace(0.5, 2, len(group)) for group in OVERLAPS]
EXTREMES = [0, 1, np.inf, 2, 1, 0.5]
PARENTS = [3, 3, 0, -1, 0, 1, 8, 4, -1, 6, 4, 7]
NESTED = [range(SIZE), range(7), range(7, SIZE), [0, 1], [2, 3, 4], [3], [7, 8, 9], [10, 11]]

#: Penalties that are norms.
NORMS = [
    L1(),
    L1(WEIGHTS),
    KSupport(1, squared=False),
    KSupport(4, squared=False),
    KSupport(4, squared=False, method="search"),
    KSupport(SIZE + 1, squared=False),
    *(Group(LABELS, norm, l1_ratio=ratio) for norm in ("l2", "linf") for ratio in (0, 0.3)),
    *(
        OverlappingGroup(OVERLAPS, norm, None, own)
        for norm in ("l2", "linf")
        for own in (None, MEMBER_WEIGHTS)
    ),
    LatentGroup(OVERLAPS),
    Tree(PARENTS),
    Tree(PARENTS, "linf", WEIGHTS),
    Tree.from_groups(NESTED),
    Tree.from_groups(NESTED, "linf"),
]
#: Half the square of a norm.
SQUARED_NORMS = [
    KSupport(1),
    KSupport(3),
    KSupport(3, method="search"),
    KSupport(11),
    KSupport(SIZE),
]
OTHERS = [
    L1(FREE_AND_EXCLUDED),
    L1(FREE_AND_EXCLUDED, positive=True),
    L1(positive=True),
    ElasticNet(),
    ElasticNet(0.0),
    ElasticNet(0.3, FREE_AND_EXCLUDED, positive=True),
    ElasticNet(0.0, FREE_AND_EXCLUDED),
    Group([[0, 1], [2, 5, 6], [3], [7, 8]], weights=[0, 1, np.inf, 2], ungrouped="drop"),
    Group([[0, 1], [2, 5, 6], [3, 4, 9, 10]], weights=[0, 1, 2], l1_ratio=0.5, ungrouped="free"),
    OverlappingGroup(OVERLAPS, weights=EXTREMES),
    LatentGroup(OVERLAPS, EXTREMES),
    LatentGroup(OVERLAPS[:4], ungrouped="singleton"),
    Tree(PARENTS, positive=True),
    Tree(PARENTS, "linf", [1, 1, 1, 0, 0, 1, np.inf, 1, 1, 1, 2, 1], positive=True),
    Tree(PARENTS, "l2", [1, 1, 1, 0, 0, 1, np.inf, 1, 1, 1, 2, 1]),
]
PENALTIES = NORMS + SQUARED_NORMS + OTHERS


def name(penalty):
    return f"{type(penalty).__name__}{PENALTIES.index(penalty)}"
