#pragma once

#include "losses/loss.hpp"

namespace structsparse {

/// μ − y + y·log(y/μ), for μ = exp η and y ≥ 0.
class Poisson final : public Loss {
 public:
  explicit Poisson(Observations observations)
      : Loss(std::move(observations)), log_targets_(targets_.size()) {
    simd::kernels().log(targets_.data(), size(), log_targets_.data());
    for (Index i = 0; i < size(); ++i) {
      cancellation_ += weights_[i] * targets_[i] * (1 + std::abs(log_targets_[i]));
    }
  }

  double evaluate(View predictor, double, Span residual, Span curvature) const override {
    double total = 0;
    for (Index first = 0; first < size(); first += kPiece) {
      const Index count = std::min(kPiece, size() - first);
      const double *y = &targets_[first], *log_y = &log_targets_[first], *eta = &predictor[first],
                   *weights = &weights_[first];
      double means[kPiece], *r = &residual[first], *h = &curvature[first];
      simd::kernels().exp(eta, count, means);
#pragma omp simd reduction(+ : total)
      for (Index i = 0; i < count; ++i) {
        total += weights[i] * divergence(y[i], log_y[i], means[i], eta[i]);
        r[i] = weights[i] * (y[i] - means[i]);
        h[i] = weights[i] * (means[i] + kLeastCurvature);
      }
    }
    return total;
  }

  double mismatch(View predictor, View dual, double scale) const override {
    double total = 0;
    for (Index first = 0; first < size(); first += kPiece) {
      const Index count = std::min(kPiece, size() - first);
      double implied[kPiece], log_implied[kPiece], means[kPiece];
      for (Index i = 0; i < count; ++i) {
        implied[i] = targets_[first + i] - scale * dual[first + i] / weights_[first + i];
      }
      simd::kernels().log(implied, count, log_implied);
      simd::kernels().exp(&predictor[first], count, means);
      for (Index i = 0; i < count; ++i) {
        if (implied[i] < -kDomainSlack * (targets_[first + i] + cancellation_)) return kInfinity;
        total += weights_[first + i] *
                 divergence(implied[i], log_implied[i], means[i], predictor[first + i]);
      }
    }
    return total;
  }

  double constant_predictor(Index output) const override {
    const double mean = Loss::constant_predictor(output);
    return std::log(mean > 0 ? mean : kLeastMean);
  }

  double cancellation() const override { return cancellation_; }

 private:
  static double divergence(double y, double log_y, double mean, double log_mean) {
    return (mean - y) + y * (log_y - log_mean);
  }

  Vector log_targets_;
  double cancellation_ = 0;
};

}  // namespace structsparse
