#pragma once

#include "solvers/hessian.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// The model of least squares with many outputs on the same rows, where they all have one Hessian
/// G.
///
/// It holds G, or if that is larger, the weighted columns A with G = AᵀA. Moves on a panel of
/// neighbouring slots are kept aside and applied together, so that a sweep is made of matrix
/// products.
class SharedQuadratic final : public Quadratic {
 public:
  explicit SharedQuadratic(const Hessian& hessian) : hessian_(hessian), set_(hessian.set()) {}

  /// The time of a sweep through this model, or infinity if it does not apply.
  static double sweep_cost(const WorkingSet& set);

  /// Stands at the point with this centred residual. `descents` gives its correlations.
  void start(View residual, const std::function<View()>& descents);

  const WorkingSet& set() const { return set_; }
  /// G, by slot.
  ConstBlock gram();

  View diagonal() const override { return hessian_.diagonal(); }
  double descent(Index variable) override;
  void move(Index variable, double step) override;
  void descents_of(IndexView variables, Span out) override;
  void move_all(IndexView variables, View steps) override;
  bool are_independent(IndexView variables) override { return hessian_.are_independent(variables); }
  void entries(IndexView rows, IndexView columns, Block out) override {
    hessian_.entries(rows, columns, out);
  }
  void descents(Span out) override;
  Probe probe(View direction) override;
  void curvature_along(IndexView variables, Span out) override;
  void advance(double length) override;

 private:
  Index slots() const { return ssize(features_); }
  /// Forgets what belongs to columns that the set has dropped.
  void follow_set();
  void extend_columns();
  /// Opens the slot's panel, and returns the slot's position in it.
  Index focus(Index slot);
  /// Applies the moves that were kept aside, and closes the panel.
  void settle();
  /// The slot's negative gradient in every output.
  View descents_at(Index slot);
  /// Calls `visit(slot)` once for each slot of the variables.
  template <class Visit>
  void for_each_slot(IndexView variables, Visit visit);

  const Hessian& hessian_;
  const WorkingSet& set_;
  bool uses_gram_ = false;
  Indices features_;
  Vector means_;
  Matrix gram_;
  Matrix columns_;
  Matrix panel_grams_;  // the diagonal blocks of G, side by side
  Matrix residual_;     // over √h, without G

  // These have a row for each output, and a column for each slot or position in the panel.
  Matrix descents_;
  Matrix moves_;
  Matrix direction_;
  Matrix response_;
  Matrix product_;  // A·direction
  Index panel_first_ = 0;
  Index panel_width_ = 0;
  Indices moved_;  // positions in the panel
  Vector factors_;
  Vector current_;
  Indices visited_;
};

}  // namespace structsparse
