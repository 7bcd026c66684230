#pragma once

#include <optional>

#include "penalties/overlap_prox.hpp"

namespace structsparse {

/// Σ c_g‖d_g∘w_g‖ over groups that may overlap. Weights are positive.
class OverlappingGroup final : public Penalty {
 public:
  /// With `remembers`, the penalty serves one iteration on one thread: each prox starts from the
  /// last, and is only as exact as the progress between them calls for.
  OverlappingGroup(Groups groups, NormKind kind, bool remembers = false);
  OverlappingGroup(const OverlappingGroup&) = delete;

  Index size() const override { return groups_.variables(); }
  Role role(Index variable) const override { return groups_.roles[variable]; }
  bool has_iterative_prox() const override { return true; }

  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  double dual_norm(View u) const override;
  /// At the dual norm itself the ℓ2 groups are all just full, and their split cannot be found
  /// quickly.
  double alpha_max(View u) const override {
    return dual_norm(u) * (kind_ == NormKind::l2 ? 1.001 : 1);
  }
  /// The result remembers.
  PenaltyPointer restrict_to(IndexView variables) const override;
  Conjugate conjugate(View u, double alpha, View w) const override;
  void score(View u, double alpha, View w, Span scores) const override;
  void confine(View w, Span guess) const override { keep_zeros(w, guess); }

 private:
  /// u/alpha as a sum of one vector in each group's dual ball, and a rest that is 0 at an optimum.
  struct Decomposition {
    Vector parts;
    Vector rest;
  };

  BlockNorm norm_of(Index g) const { return {kind_, groups_.member_weights_of(g)}; }
  /// scale·x on the penalised variables, and 0 on the others.
  Vector penalized_part(View x, double scale) const;
  /// Of `u` and its single entries, the x with the largest uᵀx/Ω(x).
  Vector first_guess(View u) const;
  Decomposition decompose(View u, double alpha, View w) const;

  Groups groups_;
  NormKind kind_;
  mutable std::optional<OverlapProx> last_prox_;
  mutable Vector last_output_;
  mutable double last_change_ = 0;
};

}  // namespace structsparse
