#pragma once

#include "designs/dense_storage.hpp"

namespace structsparse {

/// A factor of a known Gram matrix, which it looks up instead of multiplying its columns. It must
/// be read whole and as it is.
class FactorStorage final : public DenseStorage {
 public:
  /// The matrix is the leading columns of `factor`, and `gram` holds all their products.
  FactorStorage(Matrix factor, Matrix gram);

  std::unique_ptr<Columns> make_columns(const Reading& reading) const override;

 private:
  Matrix factor_;
  Matrix gram_;
};

}  // namespace structsparse
