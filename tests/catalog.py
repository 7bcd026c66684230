"""Every penalty, for vectors of `SIZE` entries. One joins the shared tests by being listed."""

import numpy as np

from structsparse.penalties import L1, ElasticNet, KSupport

SIZE = 12
WEIGHTS = np.linspace(0.5, 2, SIZE)
FREE_AND_EXCLUDED = np.array([0, 1, np.inf, 2, 0, 0.5, 1, 1, np.inf, 1, 3, 1])

#: Penalties that are norms.
NORMS = [
    L1(),
    L1(WEIGHTS),
    KSupport(1, squared=False),
    KSupport(4, squared=False),
    KSupport(4, squared=False, method="search"),
    KSupport(SIZE + 1, squared=False),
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
]
PENALTIES = NORMS + SQUARED_NORMS + OTHERS


def name(penalty):
    return f"{type(penalty).__name__}{PENALTIES.index(penalty)}"
