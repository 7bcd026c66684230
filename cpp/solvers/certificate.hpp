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
  Vector predictor;
  Vector dual;
};

class Certifier {
 public:
  /// Projecting out free variables takes their Gram matrix.
  static constexpr Index kMaxFreeVariables = 5000;

  explicit Certifier(const Problem& problem);

  /// The dual point is the residual after a Newton step in the free variables, to first order.
  Evidence collect(const LossState& state, const Point& point, double penalty_value, double alpha);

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
  // For alpha > 0 and for alpha = 0.
  std::unique_ptr<Projection> projections_[2];
};

}  // namespace structsparse
