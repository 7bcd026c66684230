#pragma once

#include <functional>

#include "designs/storage.hpp"

namespace structsparse {

/// A matrix known only by its products with blocks of vectors.
class OperatorStorage final : public Storage {
 public:
  /// Writes the product with `in` to `out`. Called only on the thread that entered the core.
  using Product = std::function<void(ConstBlock in, Block out)>;

  OperatorStorage(Index rows, Index columns, Product forward, Product transposed)
      : Storage(rows, columns), forward_(std::move(forward)), transposed_(std::move(transposed)) {}

  ColumnMoments moments(IndexView rows, View weights, bool with_variances) const override;
  void add_correlations(const Reading& reading, ConstBlock vectors, Block out) const override;
  void add_product(const Reading& reading, ConstBlock coefficients, Block out) const override;
  std::unique_ptr<Columns> make_columns(const Reading& reading) const override;

 private:
  /// Calls `use(i, column)` with the listed rows of each listed feature.
  void read_columns(IndexView rows, IndexView features,
                    const std::function<void(Index, View)>& use) const;

  Product forward_;
  Product transposed_;
};

}  // namespace structsparse
