#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// Σ cⱼ(ρ|wⱼ| + (1 − ρ)wⱼ²/2). The lasso has ρ = 1.
class ElasticNet final : public Penalty {
 public:
  /// Empty `weights` are all 1. A weight of 0 frees its variable, and infinity excludes it.
  ElasticNet(double l1_ratio, Vector weights, bool nonnegative);

  double l1_ratio() const { return l1_; }
  double weight(Index j) const { return weights_.empty() ? 1 : weights_[j]; }

  Index size() const override { return weights_.empty() ? -1 : ssize(weights_); }
  int degree() const override { return l1_ > 0 ? 1 : 2; }
  Role role(Index variable) const override;
  bool is_nonnegative() const override { return nonnegative_; }

  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  double dual_norm(View u) const override;
  PenaltyPointer restrict_to(IndexView variables) const override;
  Conjugate conjugate(View u, double alpha, View w) const override;
  void score(View u, double alpha, View w, Span scores) const override;
  std::unique_ptr<Sweeper> make_sweeper() const override;
  bool expand(View w, Expansion& expansion) const override;
  void confine(View w, Span guess) const override;

 private:
  class Updates;

  struct Shrinkage {
    double threshold;
    double factor;
  };

  /// How hard u pulls a variable away from 0.
  double pull(double u) const { return nonnegative_ ? std::max(u, 0.0) : std::abs(u); }
  bool has_kink(Index j) const { return nonnegative_ || l1_ * weight(j) > 0; }
  /// `shrink(linear, shrinkage(j, curvature, step))` minimises ½·curvature·x² − linear·x +
  /// step·Ω(x) in variable j.
  Shrinkage shrinkage(Index j, double curvature, double step) const;
  double shrink(double linear, Shrinkage by) const {
    const double floor = nonnegative_ ? -kInfinity : -by.threshold;
    return (linear - std::max(std::min(linear, by.threshold), floor)) * by.factor + 0.0;
  }

  double l1_;
  double l2_;
  Vector weights_;
  bool nonnegative_;
};

/// max(‖w‖₂, ‖w‖₁/√k), which is within √2 of the k-support norm.
double elastic_net_norm(View w, double k);

}  // namespace structsparse
