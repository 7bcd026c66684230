#include "solvers/loss_state.hpp"

#include "base/interrupt.hpp"

namespace structsparse {

LossState::LossState(const Problem& problem)
    : problem_(problem),
      product_(problem.loss->size(), 0.0),
      intercepts_(problem.outputs(), 0.0),
      predictor_(product_.size()),
      residual_(product_.size()),
      h_(product_.size()),
      curvature_(problem) {
  for (Index t = 0; t < problem.outputs() && problem.has_intercept; ++t) {
    if (problem.runs().length(t) == 0) continue;
    intercepts_[t] = problem.loss->constant_predictor(t);
    if (problem.offset.empty()) continue;
    intercepts_[t] -=
        dot(problem.runs().of(t, problem.loss->weights()), problem.runs().of(t, problem.offset));
  }
  evaluate();
}

void LossState::move_to(View product, View intercepts) {
  copy(product, product_);
  copy(intercepts, intercepts_);
  evaluate();
}

void LossState::evaluate() {
  const Runs& runs = problem_.runs();
  for (Index t = 0; t < problem_.outputs(); ++t) {
    const double intercept = intercepts_[t];
    for (Index i = runs.starts[t], last = runs.starts[t + 1]; i < last; ++i)
      predictor_[i] = product_[i] + intercept;
  }
  add(1, problem_.offset, predictor_);
  value_ = problem_.loss->evaluate(predictor_, damping, residual_, h_);
  if (!std::isfinite(value_)) value_ = kInfinity;
  if (!problem_.loss->is_quadratic() || curvature_.values().empty()) curvature_.assign(h_);

  Vector slopes(problem_.outputs());
  for (Index t = 0; t < ssize(slopes); ++t) slopes[t] = sum(runs.of(t, residual_));
  intercept_step_ = curvature_.center(residual_);
  intercept_gain_ = dot(slopes, intercept_step_) / 2;
}

void LossState::optimize_intercepts() {
  if (problem_.loss->is_quadratic()) {
    if (!(intercept_gain_ > square(16 * kEpsilon) * value_)) return;
    add(1, intercept_step_, intercepts_);
    return evaluate();
  }
  for (int round = 0; round < 1000 && intercept_gain_ > square(16 * kEpsilon) * value_; ++round) {
    poll_interrupt();
    const Vector start = intercepts_, step = intercept_step_;
    const double before = value_, gain = intercept_gain_;
    for (double length = 1;; length /= 2) {
      intercepts_ = start;
      add(length, step, intercepts_);
      evaluate();
      if (value_ <= before * (1 + 4 * kEpsilon) || intercepts_ == start) break;
    }
    if (value_ >= before && intercept_gain_ >= gain / 2) return;
  }
}

}  // namespace structsparse
