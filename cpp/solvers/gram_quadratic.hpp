#pragma once

#include "solvers/hessian.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// The model through its stored Hessian. No operation depends on the number of rows.
class GramQuadratic final : public Quadratic {
 public:
  explicit GramQuadratic(const Hessian& hessian) : hessian_(hessian) {}

  /// The variables whose entries are stored.
  Index size() const { return gram_.rows(); }
  /// Tells that the Hessian has changed.
  void forget() { gram_.resize(0, 0); }
  /// Follows `WorkingSet::keep`.
  void keep(IndexView places) { gram_.keep_symmetric(places_below(places, size())); }
  /// Computes the missing entries, and stands at the point with this negative gradient.
  void start(View descents);

  View diagonal() const override { return hessian_.diagonal(); }
  double descent(Index variable) override { return descents_[variable]; }
  void move(Index variable, double step) override { add(-step, gram_.column(variable), descents_); }
  void move_all(IndexView variables, View steps) override;
  void entries(IndexView rows, IndexView columns, Block out) override;
  void descents(Span out) override { copy(descents_, out); }
  Probe probe(View direction) override;
  void curvature_along(IndexView variables, Span out) override;
  void advance(double length) override { add(-length, product_, descents_); }
  double cost_of_rays(Index count, Index size) const override;
  void look_along(const Rays& rays, Block hessian, Span descents) override;
  void move_along(const Rays& rays, View lengths) override;
  bool are_independent(IndexView variables) override { return hessian_.are_independent(variables); }

 private:
  const Hessian& hessian_;
  Matrix gram_;
  Indices all_;
  Vector descents_;
  Vector product_;
  Vector factors_;
};

}  // namespace structsparse
