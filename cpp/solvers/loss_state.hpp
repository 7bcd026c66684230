#pragma once

#include "solvers/curvature.hpp"

namespace structsparse {

/// The loss and its derivatives at one predictor.
class LossState {
 public:
  /// Starts at the offset plus the best constants, or a guess at them.
  explicit LossState(const Problem& problem);

  /// Moves to offset + product + intercepts, where `product` is Xw.
  void move_to(View product, View intercepts);
  /// Stays at this product and takes Newton steps in the intercepts until they are optimal.
  void optimize_intercepts();

  /// What `Loss::evaluate` is given from the next move on.
  double damping = 1e-2;

  double value() const { return value_; }
  View product() const { return product_; }
  View intercepts() const { return intercepts_; }
  View predictor() const { return predictor_; }
  const Curvature& curvature() const { return curvature_; }
  /// The residual after the intercepts' Newton step, to first order.
  View residual() const { return residual_; }
  View intercept_step() const { return intercept_step_; }
  /// The fall in the loss that this step promises.
  double intercept_gain() const { return intercept_gain_; }

 private:
  void evaluate();

  const Problem& problem_;
  double value_ = 0;
  double intercept_gain_ = 0;
  Vector product_;
  Vector intercepts_;
  Vector predictor_;
  Vector residual_;
  Vector h_;
  Vector intercept_step_;
  Curvature curvature_;
};

}  // namespace structsparse
