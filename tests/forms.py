"""The ways in which a user may hold a matrix of small whole numbers."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator


def with_repeated_entries(X):
    halves = sparse.csr_array(X / 2)
    arrays = np.repeat(halves.data, 2), np.repeat(halves.indices, 2), 2 * halves.indptr
    return sparse.csr_array(arrays, shape=X.shape)


def unsorted(X):
    flipped = sparse.csr_array(X[:, ::-1])
    return sparse.csr_array(
        (flipped.data, X.shape[1] - 1 - flipped.indices, flipped.indptr), X.shape
    )


def long_indices(X):
    matrix = sparse.csc_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unaligned(X):
    return np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape)


DENSE_FORMS = {
    "list": np.ndarray.tolist,
    "integers": lambda X: X.astype(np.int8),
    "unsigned": lambda X: X.astype(np.uint8) if X.min() >= 0 else X,
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "float32 by columns": lambda X: np.asfortranarray(X, np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 2, 1)[::2, ::2],
    "part of a wider array": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
    "unaligned and read-only": unaligned,
    "objects": lambda X: X.astype(object),
    "DataFrame": pd.DataFrame,
    "nullable DataFrame": lambda X: pd.DataFrame(X).astype("Int64"),
}
FORMS = DENSE_FORMS | {
    "CSR matrix": sparse.csr_matrix,
    "float32 CSC": lambda X: sparse.csc_array(X, dtype=np.float32),
    "COO": sparse.coo_array,
    "64-bit indices": long_indices,
    "unsorted indices": unsorted,
    "repeated entries": with_repeated_entries,
    "operator": aslinearoperator,
}
