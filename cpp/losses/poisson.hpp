#pragma once

#include "losses/loss.hpp"

namespace structsparse {

/// μ − y + y·log(y/μ), for μ = exp η and y ≥ 0.
class Poisson final : public Loss {
 public:
  Poisson(Vector targets, Vector weights)
      : Loss(std::move(targets), std::move(weights)), log_targets_(targets_.size()) {
    simd::kernels().log(targets_.data(), rows(), log_targets_.data());
  }

  double evaluate(View predictor, double, Span residual, Span curvature) const override {
    const Span means = curvature;
    simd::kernels().exp(predictor.data(), rows(), means.data());
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < rows(); ++i) {
      const double mean = means[i];
      total += weights_[i] * divergence(targets_[i], log_targets_[i], mean, predictor[i]);
      residual[i] = weights_[i] * (targets_[i] - mean);
      curvature[i] = weights_[i] * (mean + kLeastCurvature);
    }
    return total;
  }

  double mismatch(View predictor, View dual, double scale) const override {
    double total = 0;
    for (Index first = 0; first < rows(); first += kPiece) {
      const Index count = std::min(kPiece, rows() - first);
      double implied[kPiece], log_implied[kPiece], means[kPiece];
      for (Index i = 0; i < count; ++i) {
        implied[i] = targets_[first + i] - scale * dual[first + i] / weights_[first + i];
      }
      simd::kernels().log(implied, count, log_implied);
      simd::kernels().exp(&predictor[first], count, means);
      for (Index i = 0; i < count; ++i) {
        if (implied[i] < -kDomainSlack * (targets_[first + i] + means[i])) return kInfinity;
        total += weights_[first + i] *
                 divergence(implied[i], log_implied[i], means[i], predictor[first + i]);
      }
    }
    return total;
  }

  double constant_predictor(Index) const override { return std::log(Loss::constant_predictor(0)); }

  double cancellation() const override {
    double total = 0;
    for (Index i = 0; i < rows(); ++i) {
      total += weights_[i] * targets_[i] * (1 + std::abs(log_targets_[i]));
    }
    return total;
  }

 private:
  static double divergence(double y, double log_y, double mean, double log_mean) {
    return (mean - y) + y * (log_y - log_mean);
  }

  Vector log_targets_;
};

}  // namespace structsparse
