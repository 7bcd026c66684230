#pragma once

#include "losses/loss.hpp"

namespace structsparse {

/// ½(y − η)²
class Squared final : public Loss {
 public:
  using Loss::Loss;

  bool is_quadratic() const override { return true; }
  bool is_translation_invariant() const override { return true; }

  double evaluate(View predictor, double, Span residual, Span curvature) const override {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < size(); ++i) {
      const double error = targets_[i] - predictor[i];
      curvature[i] = weights_[i];
      residual[i] = curvature[i] * error;
      total += residual[i] * error;
    }
    return total / 2;
  }

  double mismatch(View predictor, View dual, double scale) const override {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < size(); ++i) {
      total += weights_[i] * square(targets_[i] - predictor[i] - scale * dual[i] / weights_[i]);
    }
    return total / 2;
  }
};

}  // namespace structsparse
