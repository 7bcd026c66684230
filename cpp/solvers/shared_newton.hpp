#pragma once

#include "solvers/corrector.hpp"
#include "solvers/shared_quadratic.hpp"

namespace structsparse {

/// A Newton step on the support of a `SharedQuadratic`, at the cost of one output's.
///
/// The Hessian is (G + D) ⊗ I less one rank-one term for each block, which Woodbury's identity
/// turns into two systems as large as the support's features.
class SharedNewton final : public Corrector {
 public:
  explicit SharedNewton(SharedQuadratic& model) : model_(model) {}

  double interval(const Expansion& expansion, int steps) override;
  void correct(const Penalty& penalty, const Expansion& expansion, double alpha, Span w) override;

 private:
  SharedQuadratic& model_;
};

}  // namespace structsparse
