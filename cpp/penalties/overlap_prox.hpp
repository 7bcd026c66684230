#pragma once

#include "penalties/block_norm.hpp"
#include "penalties/groups.hpp"

namespace structsparse {

/// The prox of Σ c_g‖w_g‖ over groups that overlap, through its dual: x = v − Σ ξ_g, with each ξ_g
/// in a ball of radius step·c_g. Plain ℓ∞ norms make that a network flow; others take block ascent,
/// and for ℓ2, if that crawls, an interior-point method.
///
/// The duals of one call are the start of the next. Entries must be of a moderate scale.
class OverlapProx {
 public:
  OverlapProx(const Groups& groups, NormKind kind);

  /// amount + share·‖x‖²
  struct AllowedGap {
    double amount = 0;
    double share = 0;
  };
  /// Until the duality gap is allowed, or if none is, until the duals stop changing.
  void solve(View v, double step, AllowedGap allowed, Span x);

  /// ξ_g/step for each group, one after another.
  View duals() const { return duals_; }

 private:
  BlockNorm norm_of(Index g) const { return {kind_, groups_.member_weights_of(g)}; }
  Span dual_of(Index g) { return Span(duals_).subspan(groups_.starts[g], groups_.size_of(g)); }
  /// Settles the groups that must vanish, and lists the others with their remaining members.
  void peel(View v, double step);
  void clip(View v, Span x);
  void ascend(View v, double step, AllowedGap allowed, Span x);
  /// Replaces the duals with those of the interior-point method, unless it fails or costs too much.
  bool jump(View v, double allowed_gap);
  struct Progress {
    /// The largest step of a dual.
    double change;
    /// The steps' product with the way from `previous`.
    double agreement;
    /// The sum of the squared steps.
    double squares;
  };
  /// Visits the moving groups, and if it `returns`, again in reverse.
  Progress sweep(bool returns, View previous, double least_change, Span residual);
  /// The gap of the residual with its vanishing groups zeroed, which it writes to `x`.
  double gap(View residual, Span x);
  void accelerate(double momentum, Vector& previous, Span residual);
  void subtract_duals(View v, Span residual) const;

  const Groups& groups_;
  NormKind kind_;
  Vector duals_;
  Indices labels_;  // for the flow: of the variables, and then of the groups
  Vector room_;
  // What peeling leaves, with weights times the step.
  Groups open_;
  Indices open_groups_;  // among `groups_`
  Indices origins_;      // of its members, among those of `groups_`
  Vector open_duals_;
  Indices moving_;
  Mask is_moving_;  // of the variables
  Mask vanishes_;
  Mask is_settled_;
};

}  // namespace structsparse
