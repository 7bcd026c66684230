#pragma once

#include "solvers/gap_estimate.hpp"
#include "solvers/hessian.hpp"

namespace structsparse {

/// Minimises the penalised model of one output when its support is larger than the number of rows.
///
/// Each proximal-point step, of length σ from a centre w, is solved in its dual: the residual θ gives
/// x = prox(w + σXᵀθ), and semismooth Newton steps on the n × n system H⁻¹ + σ·X·J·Xᵀ, with J the
/// prox's Jacobian, make θ the residual of x.
class SampleSpace {
 public:
  explicit SampleSpace(const Hessian& hessian) : hessian_(hessian), set_(hessian.set()) {}

  /// Whether the n × n products exist, so that only updates remain to be paid for.
  bool is_ready() const { return flat_.sum.rows() > 0; }
  /// Call before `WorkingSet::keep`.
  void keep(IndexView places);

  /// The model has the centred residual `residual` at `anchor`. False if `target` was not reached.
  bool minimize(const GapEstimate& gap, double target, View anchor, View residual, Span w);

 private:
  /// Σ weightⱼ·xⱼxⱼᵀ, brought up to date by the columns whose weights changed.
  struct OuterProducts {
    Matrix sum;
    Vector weights;

    /// True if anything changed.
    bool update(const WorkingSet& set, View new_weights);
  };

  struct PastResidual {
    double alpha = 0;
    Vector residual;
  };

  Vector first_dual(double alpha, View residual) const;
  /// Factors the Newton system at x, unless it is the last one again.
  void factor(const Penalty& penalty, double alpha, double sigma, View x, bool may_reuse);
  void subtract_terms(double step, double sigma, View jacobian, Block system) const;
  /// The Newton direction, among residuals that the intercept leaves possible.
  Vector direction(View gradient) const;

  const Hessian& hessian_;
  const WorkingSet& set_;
  // Apart, so that a change of σ or alpha only changes their mix.
  OuterProducts flat_;
  OuterProducts curved_;
  Cholesky factor_;
  Vector solved_ones_;
  Expansion expansion_;
  PastResidual last_;
  PastResidual before_last_;
};

}  // namespace structsparse
