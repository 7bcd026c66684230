"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]
#: An array, a nested list, a DataFrame, a SciPy sparse matrix or a LinearOperator.
MatrixLike: TypeAlias = Any
