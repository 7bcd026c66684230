#pragma once

#include "losses/loss.hpp"

namespace structsparse {

/// log Σ exp η_c − Σ y_c·η_c, for targets that are 1 in one class and 0 in the others.
class Multinomial final : public Loss {
 public:
  using Loss::Loss;

  bool is_shift_invariant() const override { return true; }

  double evaluate(View predictor, double, Span residual, Span curvature) const override {
    double total = 0;
    for (Index first = 0; first < rows(); first += kPiece) {
      const Index count = std::min(kPiece, rows() - first);
      const Normalizer normalizer = normalize(predictor, first, count, &curvature[first], rows());
      const double* weights = &weights_[first];
      for (Index c = 0; c < outputs(); ++c) {
        const Index start = c * rows() + first;
        const double *y = &targets_[start], *eta = &predictor[start];
        double *r = &residual[start], *h = &curvature[start], part = 0;
#pragma omp simd reduction(+ : part)
        for (Index i = 0; i < count; ++i) {
          const double probability = h[i] * normalizer.inverse[i];
          part += weights[i] * y[i] * normalizer.surprise(i, eta[i]);
          const double others = (normalizer.rest[i] + (1 - h[i])) * normalizer.inverse[i];
          r[i] = weights[i] * (y[i] * others - (1 - y[i]) * probability);
          h[i] = weights[i] * (probability + kLeastCurvature);
        }
        total += part;
      }
    }
    return total;
  }

  /// The divergence between the probabilities that θ and η give. Each row of θ sums to 0.
  double mismatch(View predictor, View dual, double scale) const override {
    double total = 0, outside = 0;
    for (Index first = 0; first < rows(); first += kPiece) {
      const Index count = std::min(kPiece, rows() - first);
      double implied[kPiece], logs[kPiece], factors[kPiece];
      const Normalizer normalizer = normalize(predictor, first, count, logs, 0);
      const double* weights = &weights_[first];
      for (Index i = 0; i < count; ++i) factors[i] = scale / weights[i];
      for (Index c = 0; c < outputs(); ++c) {
        const Index start = c * rows() + first;
        for (Index i = 0; i < count; ++i) {
          implied[i] = targets_[start + i] - factors[i] * dual[start + i];
        }
        simd::kernels().log(implied, count, logs);
#pragma omp simd reduction(+ : total, outside)
        for (Index i = 0; i < count; ++i) {
          outside += implied[i] < -kDomainSlack ? 1.0 : 0.0;
          total +=
              weights[i] * implied[i] * (logs[i] + normalizer.surprise(i, predictor[start + i]));
        }
      }
    }
    return outside > 0 ? kInfinity : total;
  }

  double constant_predictor(Index output) const override {
    return std::log(Loss::constant_predictor(output));
  }

 private:
  Index rows() const { return runs_.length(0); }

  /// For each row of a piece: the largest η, and Z − 1, 1/Z and log Z for Z = Σ exp(η − largest).
  /// Z − 1 is summed apart, so that a probability near 1 keeps the digits of its complement.
  struct Normalizer {
    double largest[kPiece], rest[kPiece], inverse[kPiece], logs[kPiece];

    /// −log of the probability of the class with this predictor.
    double surprise(Index i, double eta) const { return logs[i] + (largest[i] - eta); }
  };

  /// Also writes each class's exp(η − largest), `stride` apart.
  Normalizer normalize(View predictor, Index first, Index count, double* powers,
                       Index stride) const {
    Normalizer normalizer;
    auto& [largest, rest, inverse, logs] = normalizer;
    std::fill_n(largest, count, -kInfinity);
    std::fill_n(rest, count, 0.0);
    double ties[kPiece] = {};
    for (Index c = 0; c < outputs(); ++c) {
      const double* eta = &predictor[c * rows() + first];
      for (Index i = 0; i < count; ++i) largest[i] = std::max(largest[i], eta[i]);
    }
    for (Index c = 0; c < outputs(); ++c) {
      const double* eta = &predictor[c * rows() + first];
      double* power = powers + c * stride;
      for (Index i = 0; i < count; ++i) power[i] = std::max(eta[i] - largest[i], kLeastExponent);
      simd::kernels().exp(power, count, power);
      for (Index i = 0; i < count; ++i) {
        const double is_largest = power[i] >= 1 ? 1.0 : 0.0;
        ties[i] += is_largest;
        rest[i] += power[i] - is_largest;
      }
    }
    for (Index i = 0; i < count; ++i) {
      rest[i] += ties[i] - 1;
      logs[i] = 1 + rest[i];
      inverse[i] = 1 / logs[i];
    }
    simd::kernels().log(logs, count, logs);
    for (Index i = 0; i < count; ++i) logs[i] += (rest[i] - ((1 + rest[i]) - 1)) * inverse[i];
    return normalizer;
  }
};

}  // namespace structsparse
