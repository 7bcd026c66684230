#pragma once

#include <cstdint>

#include "designs/design.hpp"

namespace structsparse {

/// A stored matrix X, less its column means if `center`, which is never formed.
class CenteredMatrix {
 public:
  CenteredMatrix(std::shared_ptr<const Storage> storage, bool center);

  Index rows() const { return design_->rows(); }
  Index columns() const { return design_->columns(); }
  bool is_centered() const { return is_centered_; }
  const std::shared_ptr<const Design>& design() const { return design_; }
  View means() const { return means_; }
  /// Each column's sum of squares.
  View squares() const { return squares_; }

  /// X·right and Xᵀ·left.
  Matrix multiply(ConstBlock right) const;
  Matrix correlate(ConstBlock left) const;
  /// The chosen columns, which are distinct, and their product with a row of `weights` for each.
  Matrix gather(IndexView chosen) const;
  Matrix multiply(IndexView chosen, ConstBlock weights) const;

  /// Orthonormal `scores` U near the top left singular vectors, and `loadings` XᵀU. Beyond the rank
  /// of X both are zero.
  struct Subspace {
    Matrix scores;
    Matrix loadings;
  };
  /// Subspace iteration, until the squared singular values change by less than this share of the
  /// first.
  Subspace principal_subspace(Index count, double tolerance, std::uint64_t seed) const;

 private:
  void center(Block vectors) const;

  std::shared_ptr<const Design> design_;
  bool is_centered_;
  Vector means_;
  Vector squares_;
};

/// The matrix with orthonormal columns that is nearest to `matrix`, which has no more columns than
/// rows.
Matrix polar_factor(Matrix matrix);

}  // namespace structsparse
