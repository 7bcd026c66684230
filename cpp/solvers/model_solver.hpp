#pragma once

#include "solvers/column_quadratic.hpp"
#include "solvers/fista.hpp"
#include "solvers/gram_quadratic.hpp"
#include "solvers/method.hpp"
#include "solvers/newton.hpp"
#include "solvers/sample_space.hpp"
#include "solvers/shared_newton.hpp"
#include "solvers/splitting.hpp"

namespace structsparse {

/// Minimises the loss's quadratic model plus the penalty on a working set.
class ModelSolver {
 public:
  /// The point at which the model was taken.
  struct Anchor {
    /// Centred.
    View residual;
    /// Xᵀresidual, computed when first asked for.
    std::function<View()> descents;
    /// A point that may be better, or nothing.
    View guess = {};
  };

  explicit ModelSolver(const WorkingSet& set);

  /// Call after the set has changed.
  void set_penalty(const Penalty& penalty);
  /// Call before `WorkingSet::keep`.
  void keep(IndexView places);
  /// Replaces the model's curvature.
  void refresh(const Curvature& curvature);
  View diagonal();
  /// That of the products with columns, in iterations on them.
  void set_precision(Precision precision) { precision_ = precision; }

  /// Picks the method for a new alpha, of about `fits_left` still to come.
  void prepare(View w, Index fits_left);
  /// Whether the last alpha ended on a radial step.
  bool has_corrected() const { return has_corrected_; }
  const MethodChooser& choice() const { return chooser_; }

  /// Moves `w` from the anchor until the gap is below `target`, or progress stops.
  void minimize(const GapEstimate& gap, double target, const Anchor& anchor, Span w);
  /// The model's negative gradient after `minimize`, or nothing if the method did not find it.
  View descents() const { return descents_; }

 private:
  enum class Outcome { solved, switched, stalled };

  /// True if the method has changed.
  bool choose_method(View w);
  bool iterates_by_prox() const;
  double steps_before_splitting() const;
  /// The method's model, standing at the anchor.
  Quadratic& start_model(const Anchor& anchor);
  bool is_solved(Quadratic& model, const GapEstimate& gap, double target, View w);
  /// Counts sweeps, and reconsiders the method when they exceed what was expected.
  bool count_sweeps(double sweeps, View w);
  Outcome run_sweeps(Quadratic& model, const GapEstimate& gap, double target, Span w);
  Outcome run_newton(const GapEstimate& gap, double target, Span w);
  Outcome run_long_steps(Quadratic& model, const GapEstimate& gap, double target, Span w);
  Outcome run_fista(Quadratic& model, const GapEstimate& gap, double target, Span w);

  const WorkingSet& set_;
  const Penalty* penalty_ = nullptr;
  std::unique_ptr<Sweeper> sweeper_;
  Hessian hessian_;
  GramQuadratic gram_;
  ColumnQuadratic columns_;
  SharedQuadratic shared_;
  Precision precision_ = Precision::exact;
  Newton newton_;
  SampleSystem sample_system_;
  Fista fista_;
  Splitting splitting_;
  MethodChooser chooser_;

  double first_proximal_length_ = 10;
  double last_gap_ = 0;
  int long_step_stalls_ = 0;
  bool is_smooth_ = false;
  /// Iterations before splitting takes over, in this minimisation. Once it has won, it starts the
  /// next.
  double steps_left_ = 0;
  bool has_split_ = false;
  bool has_corrected_ = false;
  Vector descents_;
};

}  // namespace structsparse
