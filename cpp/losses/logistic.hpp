#pragma once

#include "losses/loss.hpp"

namespace structsparse {

/// log(1 + exp η) − yη, for y = 0 or 1.
class Logistic final : public Loss {
 public:
  using Loss::Loss;

  double evaluate(View predictor, double, Span residual, Span curvature) const override {
    double total = 0;
    for_each_piece(predictor, [&](Index first, Index count, const Piece& piece) {
      const double *y = &targets_[first], *weights = &weights_[first];
      double *r = &residual[first], *h = &curvature[first], part = 0;
#pragma omp simd reduction(+ : part)
      for (Index i = 0; i < count; ++i) {
        const double likelier = 1 / (1 + piece.odds[i]), rarer = piece.odds[i] * likelier;
        const double is_wrong = piece.margins[i] < 0 ? 1.0 : 0.0;
        r[i] = weights[i] * (2 * y[i] - 1) * (rarer + is_wrong * (likelier - rarer));
        h[i] = weights[i] * (likelier * rarer + kLeastCurvature);
        part += weights[i] * (piece.logs[i] - is_wrong * piece.margins[i]);
      }
      total += part;
    });
    return total;
  }

  /// The divergence between the probabilities of the wrong label that θ and η give.
  double mismatch(View predictor, View dual, double scale) const override {
    double total = 0, outside = 0;
    for_each_piece(predictor, [&](Index first, Index count, const Piece& piece) {
      const double *y = &targets_[first], *weights = &weights_[first], *theta = &dual[first];
      double wrong[kPiece], log_wrong[kPiece], log_right[kPiece], part = 0, beyond = 0;
#pragma omp simd reduction(+ : beyond)
      for (Index i = 0; i < count; ++i) {
        wrong[i] = scale * (2 * y[i] - 1) * theta[i] / weights[i];
        log_right[i] = 1 - wrong[i];
        beyond += wrong[i] * log_right[i] < -kDomainSlack ? 1.0 : 0.0;
      }
      simd::kernels().log(wrong, count, log_wrong);
      simd::kernels().log(log_right, count, log_right);
#pragma omp simd reduction(+ : part)
      for (Index i = 0; i < count; ++i) {
        const double margin = piece.margins[i], is_wrong = margin < 0 ? 1.0 : 0.0;
        part += weights[i] * (wrong[i] * log_wrong[i] + (1 - wrong[i]) * log_right[i] +
                              piece.logs[i] + margin * (wrong[i] - is_wrong));
      }
      total += part;
      outside += beyond;
    });
    return outside > 0 ? kInfinity : total;
  }

  double constant_predictor(Index output) const override {
    const double share = std::clamp(Loss::constant_predictor(output), kLeastMean, 1 - kLeastMean);
    return std::log(share / (1 - share));
  }

 private:
  struct Piece {
    double margins[kPiece];  // η, signed so that a right prediction is positive
    double odds[kPiece];     // exp(−|η|)
    double logs[kPiece];     // log(1 + odds)
  };

  template <class Visit>
  void for_each_piece(View predictor, Visit visit) const {
    Piece piece;
    for (Index first = 0; first < size(); first += kPiece) {
      const Index count = std::min(kPiece, size() - first);
      for (Index i = 0; i < count; ++i) {
        piece.margins[i] = (2 * targets_[first + i] - 1) * predictor[first + i];
        piece.odds[i] = std::max(-std::abs(piece.margins[i]), kLeastExponent);
      }
      simd::kernels().exp(piece.odds, count, piece.odds);
      simd::kernels().log1p(piece.odds, count, piece.logs);
      visit(first, count, piece);
    }
  }
};

}  // namespace structsparse
