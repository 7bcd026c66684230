#include "solvers/full_problem.hpp"

namespace structsparse {

Vector FullProblem::image(View w) {
  Vector product(state_.product().size(), 0.0);
  problem_.add_product(w, product);
  return product;
}

void FullProblem::move_to(View image) {
  state_.move_to(image, intercepts_.empty() ? state_.intercepts() : View(intercepts_));
  state_.optimize_intercepts();
}

void FullProblem::descent(View image, Span out) {
  move_to(image);
  intercepts_.assign(state_.intercepts().begin(), state_.intercepts().end());
  residual_.assign(state_.residual().begin(), state_.residual().end());
  problem_.correlate(residual_, out);
}

double FullProblem::bend(View, View from_image, View to_image) {
  move_to(to_image);
  if (state_.value() == kInfinity) return kInfinity;
  double total = 0;
  for (Index i = 0; i < ssize(residual_); ++i) {
    total += (residual_[i] - state_.residual()[i]) * (to_image[i] - from_image[i]);
  }
  return total;
}

bool FullProblem::is_solved(View w, View image) {
  move_to(image);
  point_ = make_point(index_range(0, ssize(w)), w, state_.intercepts());
  const double penalty = problem_.penalty->value(w);
  const bool as_unpenalized =
      alpha_ == 0 || (penalty > 0 && certifier_.may_ignore(alpha_ * penalty, allowed_gap_));
  const Evidence evidence = certifier_.collect(state_, point_, penalty, as_unpenalized);
  Vector correlations(w.size());
  problem_.correlate(evidence.dual, correlations);
  gap_ = certifier_.gap(evidence, correlations, w, alpha_);
  return gap_ <= allowed_gap_;
}

}  // namespace structsparse
