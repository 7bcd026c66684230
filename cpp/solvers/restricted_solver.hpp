#pragma once

#include "solvers/loss_state.hpp"
#include "solvers/model_solver.hpp"

namespace structsparse {

/// A problem restricted to a working set, with a current point and a proximal Newton method.
/// A quadratic loss is its own model, so it takes one step.
class RestrictedSolver {
 public:
  /// Starts at w = 0, on the free variables, or on all those of a dense penalty.
  explicit RestrictedSolver(const Problem& problem);

  const WorkingSet& set() const { return set_; }
  const LossState& state() const { return state_; }
  /// By place in the working set.
  View values() const { return w_; }
  Point point() const { return make_point(set_.variables(), w_, state_.intercepts()); }
  double penalty_value() const { return penalty_->value(w_); }
  /// Σ |wⱼ|·‖xⱼ‖, which sets the rounding error in the predictor.
  double gross_predictor();

  bool has_free_variables() const { return !free_.empty(); }
  /// That of the products on the way to a solution. The solution's own predictor is exact.
  void set_precision(Precision precision) { model_.set_precision(precision_ = precision); }

  /// Adds those of the variables that the set lacks, at zero.
  void add(IndexView variables);
  /// Keeps the listed places, in increasing order, which must include the support.
  void keep(IndexView places);
  /// Adds the point's variables and moves there.
  void move_to(const Point& point);

  /// Lowers the objective until its gap on the set seems to be below `target`. `past` holds the
  /// solutions at earlier alphas, latest first, and the current point is the first of them.
  struct Past {
    double alpha;
    const Point* point;
    /// Xw, or empty.
    View product;
  };
  void minimize(double alpha, double target, std::span<const Past> past, Index fits_left);

 private:
  struct Prediction {
    Vector weights;    // Lagrange's, on the past solutions
    Vector blend;      // of those solutions
    Vector guess;      // the blend, mended where a variable has just entered or would leave
    bool is_complete;  // the past products can be blended too
  };

  double objective(double alpha) const { return state_.value() + alpha * penalty_->value(w_); }
  Precision step_precision() const;
  View descents();
  void move_to(View w, View intercepts);
  /// Follows `w_`, exactly.
  void recompute_product();
  /// Follows `w_` and `product_`.
  void move_state(View intercepts);
  void on_set_changed();
  std::optional<Prediction> predict(double alpha, std::span<const Past> past) const;
  void extrapolate(double alpha, std::span<const Past> past);
  void take_newton_steps(double alpha, double target);
  /// Moves towards `goal` as far as lowers the objective enough. Returns the share of the way.
  double search_line(double alpha, View goal, int halvings);
  GapEstimate gap_estimate(double alpha, double target);
  void refresh_model();

  const Problem& problem_;
  WorkingSet set_;
  PenaltyPointer penalty_;
  LossState state_;
  ModelSolver model_;
  Precision precision_ = Precision::exact;
  Vector w_;
  Vector product_;
  Vector descents_;  // the leading entries that are known at the current point
  Indices free_;
  Indices all_;
  /// Time lost to steps on an old Hessian since it was computed.
  double staleness_cost_ = 0;
  /// What the last first step that was checked left of its gap.
  double contraction_ = 1;
  int unchecked_fits_ = 0;
};

}  // namespace structsparse
