#pragma once

#include "components/centered_matrix.hpp"

namespace structsparse {

/// The covariance is C = XᵀX/divisor.
struct ProjectorOptions {
  double divisor;
  /// One for each component. If negative, its size is a share of the l1 that would empty it
  /// in that round.
  Vector l1;
  double l2;
  /// Empty, or one for each component: a negative l1 then only starts the search for the least that
  /// leaves so few non-zeros.
  Indices max_counts;
  /// It ends when no loading of a unit component changes by more than this.
  double tolerance;
  Index max_rounds;
};

struct Projector {
  Matrix components;
  Vector l1;
  Index rounds;
  bool has_converged;
};

/// Zou, Hastie and Tibshirani's sparse PCA. From the principal components A, it takes by turns
///   vⱼ = argmin (aⱼ − v)ᵀC(aⱼ − v) + l2‖v‖² + l1ⱼ‖v‖₁,  and  A = the polar factor of C·V.
Projector fit_projector(const CenteredMatrix& data, const ProjectorOptions& options);

}  // namespace structsparse
