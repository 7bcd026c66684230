// NumPy's matrices, by rows, as the core's blocks, by columns.
#pragma once

#include "base/errors.hpp"
#include "base/matrix.hpp"
#include "bindings/bindings.hpp"

namespace structsparse::bindings {

/// An array that is written in place, so never converted. Bind it with `noconvert`.
using Writable = py::array_t<double, py::array::c_style>;

inline ConstBlock rows_of(const Doubles& array) {
  require(array.ndim() == 2, "Expected a matrix, but got ", array.ndim(), " dimensions");
  return {array.data(), array.shape(1), array.shape(0), array.shape(1)};
}

inline Block rows_of(Writable& array, Index rows, Index columns) {
  require(array.ndim() == 2 && array.shape(0) == rows && array.shape(1) == columns,
          "Expected a matrix of ", rows, " by ", columns);
  return {array.mutable_data(), columns, rows, columns};
}

inline Doubles to_rows(ConstBlock block) {
  Doubles result({block.columns, block.rows});
  copy(block, Block{result.mutable_data(), block.rows, block.columns, block.rows});
  return result;
}

}  // namespace structsparse::bindings
