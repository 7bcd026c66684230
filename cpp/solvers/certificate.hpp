// The duality gap, which bounds how far a point's objective is above the least one.
//
// A dual point θ is a residual that is orthogonal to the intercepts and the free variables. Then
//   gap = [F(η) + F*(−θ) + θᵀη] + [αΩ(w) + (αΩ)*(Xᵀθ) − wᵀXᵀθ],
// two brackets that are never negative and vanish together at the optimum.
#pragma once

#include "solvers/hessian.hpp"
#include "solvers/loss_state.hpp"

namespace structsparse {

/// What is kept of a point until the pass over X that certifies it.
struct Evidence {
  double loss = 0;
  double penalty = 0;
  /// The dual point is orthogonal to every column, so it serves any alpha.
  bool is_unpenalized = false;
  Vector predictor;
  Vector dual;
};

class Certifier {
 public:
  /// Projecting out free variables takes their Gram matrix.
  static constexpr Index kMaxFreeVariables = 5000;

  explicit Certifier(const Problem& problem);

  /// The dual point is the residual after a Newton step in the free variables, to first order.
  /// `as_unpenalized` treats all variables as free: alpha = 0 needs it, and so does an alpha below
  /// the rounding error of the gradient.
  Evidence collect(const LossState& state, const Point& point, double penalty_value,
                   bool as_unpenalized);

  /// Whether a certificate that ignores a penalty of this size could meet `allowed_gap`.
  bool may_ignore(double penalty, double allowed_gap) const {
    return penalty <= allowed_gap / 2 && problem_.variables() <= kMaxFreeVariables &&
           problem_.design().columns() < problem_.rows();
  }

  /// `correlations` is Xᵀ·evidence.dual, and `w` is the point with all its zeros.
  double gap(const Evidence& evidence, View correlations, View w, double alpha) const;

 private:
  struct Projection {
    Projection(const Problem& problem, IndexView variables);

    WorkingSet set;
    Hessian hessian;
    Cholesky factor;
    Indices factored;
  };

  void project(Projection& projection, const Curvature& curvature, const Point& point,
               Vector& dual) const;

  const Problem& problem_;
  // Of the free variables, and of all.
  std::unique_ptr<Projection> projections_[2];
};

}  // namespace structsparse
