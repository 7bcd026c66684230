#pragma once

#include "designs/storage.hpp"

namespace structsparse {

/// The arrays of a compressed sparse matrix. Indices within a line may be in any order.
struct SparseLayout {
  bool row_major;
  bool single_precision;
  bool long_indices;
  const void* starts;
  const void* indices;
  const void* values;
  /// The length of the shorter of `indices` and `values`.
  Index capacity;
};

/// Null if an entry is stored twice: such entries must be summed first. Rejects broken indices.
std::shared_ptr<Storage> make_sparse_storage(Index rows, Index columns, const SparseLayout& layout);

}  // namespace structsparse
