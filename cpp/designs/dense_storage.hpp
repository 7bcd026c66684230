#pragma once

#include "designs/elements.hpp"
#include "designs/storage.hpp"

namespace structsparse {

/// A dense matrix, read along its rows or along its columns: its lines.
class DenseStorage : public Storage {
 public:
  struct Layout {
    const void* data;
    bool single_precision;
    bool row_major;
    /// Bytes from the start of one line to the next.
    Index stride;
    /// Null if each line is an array of float or double. Otherwise, with the bytes between a line's
    /// elements.
    ElementReader reader = nullptr;
    Index step = 0;
  };

  DenseStorage(Index rows, Index columns, Layout layout)
      : Storage(rows, columns), layout_(layout) {}

  ColumnMoments moments(IndexView rows, View weights, bool with_variances) const override;
  void add_correlations(const Reading& reading, ConstBlock vectors, Block out) const override;
  void add_product(const Reading& reading, ConstBlock coefficients, Block out) const override;
  std::unique_ptr<Columns> make_columns(const Reading& reading) const override;
  bool has_gram() const override { return true; }
  Matrix gram(const Reading& reading, View weights, ConstBlock y) const override;

  /// Writes the standardised columns of the listed features.
  void gather(const Reading& reading, IndexView features, Block out) const;

 private:
  struct Tile;
  template <class Visit>
  void for_each_tile(IndexView rows, const double* centers, Block out, bool out_by_column,
                     Visit visit) const;
  template <class Use>
  void with_numbers(Use use) const;
  /// Bytes between the elements of a line.
  Index step() const;
  /// The rows that tiles cover: columns are read whole, skipped rows included.
  Index covered_rows(IndexView rows) const;

  Layout layout_;
};

}  // namespace structsparse
