#pragma once

#include "solvers/hessian.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// The model through the working set's columns and a residual.
///
/// A move touches only the column's own entries. What it does to the other outputs and to the
/// intercepts is kept aside, and spread over the residual when all of that is next needed.
class ColumnQuadratic final : public Quadratic {
 public:
  explicit ColumnQuadratic(const Hessian& hessian) : hessian_(hessian), set_(hessian.set()) {}

  /// Stands at the point with this centred residual.
  void start(View residual, Precision precision);

  View diagonal() const override { return hessian_.diagonal(); }
  double descent(Index variable) override;
  void move(Index variable, double step) override;
  void descents_of(IndexView variables, Span out) override;
  void move_all(IndexView variables, View steps) override;
  void entries(IndexView rows, IndexView columns, Block out) override {
    hessian_.entries(rows, columns, out);
  }
  void descents(Span out) override;
  Probe probe(View direction) override;
  void curvature_along(IndexView variables, Span out) override;
  void advance(double length) override { add(-length, response_, residual_); }
  double cost_of_rays(Index count, Index size) const override;
  void look_along(const Rays& rays, Block hessian, Span descents) override;
  void move_along(const Rays& rays, View lengths) override;
  bool are_independent(IndexView variables) override { return hessian_.are_independent(variables); }

 private:
  Span residual_of(Index output) { return hessian_.curvature().runs().of(output, residual_); }
  /// The entries of `linked_` that the variable's link stands for.
  Span linked_of(Index variable);
  void settle();
  /// Their dense column, if the variables are one feature's in each of the coupled outputs.
  const double* common_column(IndexView variables) const;
  /// Whether reading the columns together repays a pass over all the rows. If so, lists their
  /// slots.
  bool take_as_block(IndexView variables);

  const Hessian& hessian_;
  const WorkingSet& set_;
  Precision precision_ = Precision::exact;
  std::vector<const ColumnProducts*> columns_;  // of each output
  Vector residual_;
  Vector coupled_;  // Σ step·c∘x over the moves
  bool has_coupled_ = false;
  Vector linked_;  // Σ step·link
  Vector product_;
  Vector response_;
  Indices block_slots_;
  Vector block_product_;
  Vector roots_;  // √h
  Matrix rays_;   // their responses over √h
};

}  // namespace structsparse
