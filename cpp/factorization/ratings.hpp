#pragma once

#include <functional>

#include "factorization/factors.hpp"

namespace structsparse {

/// The observed cells of a matrix, by row. Values on them are vectors in that order.
///
/// Passes stream the rows' factors and jump among the columns', so they are fastest when the
/// columns are the fewer.
class Ratings {
 public:
  /// Rejects indices out of range. A cell may be given twice: see `find_repeat`.
  Ratings(Index rows, Index columns, IndexView row_of, IndexView column_of, View values);

  Index rows() const { return ssize(starts_) - 1; }
  Index columns() const { return columns_; }
  Index size() const { return ssize(values_); }
  View values() const { return values_; }
  IndexView starts() const { return starts_; }
  std::span<const std::int32_t> column_of() const { return column_of_; }

  /// The row and column of a cell that is there twice, or −1 and −1.
  std::pair<Index, Index> find_repeat() const;

  /// Calls `visit(cells, total)` on bands of rows, in parallel. Each thread adds into a `total` of
  /// its own, and those are added to the given one.
  void for_each_band(Index width, Span total,
                     const std::function<void(const simd::Cells&, Span)>& visit) const;

  /// out = leftᵀ·right at the cells.
  void evaluate(const Factors& left, const Factors& right, Span out) const;
  /// For the sparse matrix A with these values, each vector x becomes Ax, Aᵀx or AᵀAx.
  Factors multiply(View values, const Factors& right) const;
  Factors multiply_transposed(View values, const Factors& left) const;
  Factors multiply_normal(View values, const Factors& right) const;

 private:
  Index columns_;
  Indices starts_;
  std::vector<std::int32_t> column_of_;
  Vector values_;
  Indices bands_;  // first rows
};

}  // namespace structsparse
