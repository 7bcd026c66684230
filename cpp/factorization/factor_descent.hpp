#pragma once

#include "factorization/ratings.hpp"

namespace structsparse {

struct DescentLimits {
  int most_steps;
  /// It stops when a step gains less than this share of the best step.
  double gain_share;
};

/// Lowers ½‖residual‖² + (alpha/2)(‖left‖² + ‖right‖²), where residual = values − leftᵀ·right at
/// the cells, and keeps `residual` current. Returns the fall.
///
/// These are conjugate gradients with exact line searches. They are scaled by the Hessian's
/// diagonal, so the factors should start as singular vectors times the roots of their values.
double descend_on_factors(const Ratings& ratings, double alpha, DescentLimits limits, Factors& left,
                          Factors& right, Span residual);

}  // namespace structsparse
