"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]
#: An array, a nested list, a DataFrame, a SciPy sparse matrix, a LinearOperator or a Dask array.
MatrixLike: TypeAlias = Any
#: How a matrix is read: some rows in increasing order, or None for all, as (x − center)·scale in
#: each column. Empty centres and scales change nothing.
Reading: TypeAlias = tuple[Integers | None, Floats, Floats]
