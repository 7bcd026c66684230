#pragma once

#include "components/covariance.hpp"

namespace structsparse {

struct CardinalityOptions {
  Deflation deflation;
  /// Also solve the semidefinite relaxation, which needs stored entries, to this tolerance.
  bool relaxes;
  double tolerance;
  Index max_steps;
};

struct CardinalityFit {
  /// Unit columns, or zero once no variance is left.
  Matrix components;
  /// On xᵀCx, for each component's count and deflated C.
  Vector upper_bounds;
  bool has_converged;
};

/// One after another, unit vectors with at most these many non-zeros and a large xᵀCx: the best
/// that truncated power iterations and swaps reach from several starts.
CardinalityFit fit_cardinalities(Covariance covariance, IndexView counts,
                                 const CardinalityOptions& options);

}  // namespace structsparse
