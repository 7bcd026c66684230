#pragma once

#include "base/runs.hpp"
#include "components/component_rule.hpp"

namespace structsparse {

/// (Σ over half-planes g of ‖d_g∘v‖₂^a)^(1/a) on a grid, by reweighted least squares.
///
/// In each direction the cells have heights, and a half-plane is those up to a level. A cell's d is
/// ½ to the power of its depth below that level, so each half-plane's norm follows from the last
/// one's, and every function here takes O(cells × directions).
class HalfPlanes final : public ComponentRule {
 public:
  /// `heights` has a run of `cells` for each direction, counted from 0. With `max_count` above 0,
  /// supports are also cut down to so many cells.
  HalfPlanes(IndexView heights, Index cells, double exponent, Index max_count);

  double value(View component) const override;
  void shrink(View old, double step, Span x) const override;
  double emptying_step(View component) const override;
  void finish(Span x) const override;

 private:
  /// By slice: the norm of the half-plane that ends there. The whole grid is none, and gets 0.
  Vector norms(View x) const;
  double combine(View norms) const;
  /// Zeroes outermost slices, the weakest first, while they are negligible or the cells too many.
  void peel(double negligible_share, Index max_count, Span x) const;

  Index cells_;
  double exponent_;
  Index max_count_;
  Runs directions_;   // of slices
  Indices slice_of_;  // by direction and cell
  Runs slices_;       // of `members_`
  Indices members_;
};

}  // namespace structsparse
