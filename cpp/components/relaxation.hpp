#pragma once

#include "base/matrix.hpp"

namespace structsparse {

struct Relaxation {
  /// No unit vector with `count` non-zeros has a larger xᵀCx, whether or not the solver converged.
  double upper_bound;
  /// The value of a feasible point of the relaxation.
  double lower_bound;
  /// The leading eigenvectors of the solution, the first last.
  Matrix vectors;
  bool has_converged;
};

/// DSPCA: the largest tr(C·X) over X ⪰ 0 with trace 1 and Σ|Xᵢⱼ| ≤ count (d'Aspremont, El Ghaoui,
/// Jordan and Lanckriet 2007), until the bounds are within `tolerance` of the upper one.
Relaxation relax(ConstBlock covariance, Index count, double tolerance, Index max_steps);

/// λmax(C − U) + count·max|Uᵢⱼ|, which for any symmetric U is such an upper bound. Here U is `dual`
/// clipped at ±level, times `factor`.
double dual_bound(ConstBlock covariance, ConstBlock dual, double level, double factor, Index count);

}  // namespace structsparse
