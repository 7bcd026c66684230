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
  /// `heights` has a run for each direction, counted from 0, and `tops` the grid's greatest height
  /// in each. Cells that are always zero may be left out. With `max_count` above 0, supports are
  /// also cut down to so many cells.
  HalfPlanes(IndexView heights, IndexView tops, double exponent, Index max_count);

  double value(View component) const override;
  void shrink(View old, double step, Span x) const override;
  double emptying_step(View component) const override;
  void finish(Span x) const override;

 private:
  /// By slice: the norm of the half-plane that ends there.
  Vector norms(View x) const;
  /// Σ norm^a over the half-planes. `roots` gets each slice's norm^a.
  double add_powers(View norms, Span roots) const;
  /// Zeroes outermost slices, the weakest first, while they are negligible or the cells too many.
  void peel(double negligible_share, Index max_count, Span x) const;

  Index cells_;
  double exponent_;
  Index max_count_;
  Runs directions_;   // of slices
  Indices slice_of_;  // by direction and cell
  Runs slices_;       // of `members_`
  Indices members_;
  // A slice stands for the half-planes from its own height to the next slice's, whose norms halve
  // from one to the next. The whole grid is no half-plane.
  Vector decays_;  // of the squared norm, until the next slice
  Vector shares_;  // their Σ norm^a over the slice's own
};

}  // namespace structsparse
