#pragma once

#include "losses/loss.hpp"

namespace structsparse {

/// ½(y − η)², summed over the outputs.
class Squared final : public Loss {
 public:
  using Loss::Loss;

  bool is_quadratic() const override { return true; }
  bool is_translation_invariant() const override { return true; }

  double evaluate(View predictor, double, Span residual, Span curvature) const override {
    double total = 0;
    for (Index first = 0; first < ssize(targets_); first += rows()) {
#pragma omp simd reduction(+ : total)
      for (Index i = first; i < first + rows(); ++i) {
        const double error = targets_[i] - predictor[i];
        curvature[i] = weights_[i - first];
        residual[i] = curvature[i] * error;
        total += residual[i] * error;
      }
    }
    return total / 2;
  }

  double mismatch(View predictor, View dual, double scale) const override {
    double total = 0;
    for (Index first = 0; first < ssize(targets_); first += rows()) {
#pragma omp simd reduction(+ : total)
      for (Index i = first; i < first + rows(); ++i) {
        const double weight = weights_[i - first];
        total += weight * square(targets_[i] - predictor[i] - scale * dual[i] / weight);
      }
    }
    return total / 2;
  }
};

}  // namespace structsparse
