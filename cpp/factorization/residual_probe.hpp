#pragma once

#include <optional>
#include <random>

#include "factorization/ratings.hpp"

namespace structsparse {

/// Follows the top right singular vectors of a changing sparse residual R, beyond a given
/// orthonormal basis. They are where the rank should grow, and they bound the spectral norm.
class ResidualProbe {
 public:
  ResidualProbe(const Ratings& ratings, std::uint64_t seed)
      : ratings_(ratings), vectors_(0, ratings.columns()), generator_(seed) {}

  /// Orthonormal, and orthogonal to the last basis.
  const Factors& vectors() const { return vectors_; }
  void assign(Factors vectors) { vectors_ = std::move(vectors); }

  /// Keeps the best `count` vectors, or draws more, and improves them by `degree` products with
  /// RᵀR.
  void refine(View residual, const Factors& basis, Index count, int degree);

  /// An upper bound on ‖R‖₂, provided that the vectors have missed no larger singular value.
  double bound(View residual, const Factors& basis) const;
  /// Whether ‖R‖₂ ≤ `bound`, by a Cholesky factorisation. Nothing if the matrix is too large for
  /// that.
  std::optional<bool> verify(View residual, double bound) const;

 private:
  void resize(const Factors& basis, Index count);
  /// Turns the vectors into Ritz vectors, by decreasing value, and likewise their `images` under
  /// RᵀR.
  static Vector rotate(Factors& vectors, Factors& images);

  const Ratings& ratings_;
  Factors vectors_;
  std::mt19937_64 generator_;
};

}  // namespace structsparse
