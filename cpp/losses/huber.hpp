#pragma once

#include "base/errors.hpp"
#include "losses/loss.hpp"

namespace structsparse {

/// ½r² for a residual r up to δ in size, and δ(|r| − δ/2) beyond.
class Huber final : public Loss {
 public:
  Huber(Observations observations, double delta) : Loss(std::move(observations)), delta_(delta) {
    require(delta > 0, "delta must be positive, not ", delta);
  }

  bool has_straight_pieces() const override { return true; }
  bool is_translation_invariant() const override { return true; }

  double evaluate(View predictor, double damping, Span residual, Span curvature) const override {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < size(); ++i) {
      const double error = targets_[i] - predictor[i], distance = std::abs(error);
      const double clipped = std::clamp(error, -delta_, delta_);
      residual[i] = weights_[i] * clipped;
      // δ/|r| is the curvature of the tightest parabola above the loss.
      curvature[i] = weights_[i] * (distance <= delta_ ? 1 : damping * delta_ / distance);
      total += residual[i] * (error - clipped / 2);
    }
    return total;
  }

  double mismatch(View predictor, View dual, double scale) const override {
    if (scale > largest_scale(dual)) return kInfinity;
    double total = 0;
    for (Index i = 0; i < size(); ++i) {
      const double error = targets_[i] - predictor[i], clipped = std::clamp(error, -delta_, delta_);
      const double excess = clipped - scale * dual[i] / weights_[i];
      total += weights_[i] * excess * (excess / 2 + error - clipped);
    }
    return total;
  }

  double largest_scale(View dual) const override {
    double largest = delta_;
    for (Index i = 0; i < size(); ++i) largest = std::max(largest, std::abs(dual[i] / weights_[i]));
    return delta_ / largest;
  }

  /// The weighted median.
  double constant_predictor(Index output) const override {
    Indices order = index_range(runs_.starts[output], runs_.starts[output + 1]);
    std::ranges::sort(order, {}, [&](Index i) { return targets_[i]; });
    double below = 0;
    return targets_[*std::find_if(order.begin(), order.end() - 1,
                                  [&](Index i) { return (below += weights_[i]) >= 0.5; })];
  }

 private:
  double delta_;
};

}  // namespace structsparse
