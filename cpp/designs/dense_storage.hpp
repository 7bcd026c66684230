#pragma once

#include "designs/storage.hpp"

namespace structsparse {

/// A dense matrix whose rows, or whose columns, are contiguous.
class DenseStorage final : public Storage {
 public:
  struct Layout {
    const void* data;
    bool single_precision;
    bool row_major;
    /// Numbers from the start of one contiguous line to the next.
    Index stride;
  };

  DenseStorage(Index rows, Index columns, Layout layout)
      : Storage(rows, columns), layout_(layout) {}

  ColumnMoments moments(IndexView rows, View weights, bool with_variances) const override;
  void add_correlations(const Reading& reading, ConstBlock vectors, Block out) const override;
  void add_product(const Reading& reading, ConstBlock coefficients, Block out) const override;
  std::unique_ptr<Columns> make_columns(const Reading& reading) const override;

  /// The lower triangle of [X y]ᵀ·diag(weights)·[X y], with X standardised.
  Matrix gram(const Reading& reading, View weights, View y) const;

 private:
  struct Tile;
  template <class Visit>
  void for_each_tile(IndexView rows, const double* centers, Block out, bool out_by_column,
                     Visit visit) const;
  template <class Use>
  void with_numbers(Use use) const;
  void gather(const Reading& reading, IndexView features, Block out) const;
  /// The rows that tiles cover: columns are read whole, skipped rows included.
  Index covered_rows(IndexView rows) const;

  Layout layout_;
};

}  // namespace structsparse
