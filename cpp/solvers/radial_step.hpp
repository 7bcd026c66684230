#pragma once

#include "solvers/corrector.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// Gives every block of the support its best length, and keeps its direction.
///
/// A norm has no curvature along its own block, so those are the directions in which sweeps crawl.
/// Once they are optimal, the duality gap is of second order in the error, like the objective.
class RadialStep final : public Corrector {
 public:
  explicit RadialStep(Quadratic& model) : model_(model) {}

  double interval(const Expansion& expansion, int steps) override;
  void correct(const Penalty& penalty, const Expansion& expansion, double alpha, Span w) override;

 private:
  Quadratic& model_;
};

}  // namespace structsparse
