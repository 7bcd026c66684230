#include "solvers/certificate.hpp"

#include <utility>

#include "base/errors.hpp"

namespace structsparse {

Certifier::Projection::Projection(const Problem& problem, IndexView variables)
    : set(problem), hessian(set) {
  require(ssize(variables) <= kMaxFreeVariables, "At most ", kMaxFreeVariables,
          " coefficients may go unpenalised, but alpha=0 or zero penalty weights leave ",
          variables.size());
  set.add(variables);
}

Certifier::Certifier(const Problem& problem) : problem_(problem) {
  projections_[0] = std::make_unique<Projection>(problem, problem.free_variables(1));
}

/// A free variable that must not be negative asks only for xᵀθ ≤ 0. It is projected out if it is
/// positive, or once it breaks that bound.
void Certifier::project(Projection& projection, const Curvature& curvature, const Point& point,
                        Vector& dual) const {
  auto& [set, hessian, factor, factored] = projection;
  if (!problem_.loss->is_quadratic() || hessian.diagonal().empty()) {
    hessian.freeze(curvature);
    hessian.extend();
    factored.clear();
  }
  std::vector<char> is_chosen(set.size(), !problem_.penalty->is_nonnegative());
  for (const Index variable : point.variables) {
    if (set.place_of(variable) >= 0) is_chosen[set.place_of(variable)] = true;
  }
  Vector correlations(set.size()), step(set.size()), product(dual.size()), response(dual.size());
  double last_gain = kInfinity;
  // Later rounds also remove the error that the factor's shifted diagonal leaves.
  for (int refinement = 0; refinement < 30; ++refinement) {
    set.correlate(dual, correlations);
    Indices chosen;
    for (Index j = 0; j < set.size(); ++j) {
      if (correlations[j] > 0 && !std::exchange(is_chosen[j], true)) {
        refinement = 0;
        last_gain = kInfinity;
      }
      if (is_chosen[j]) chosen.push_back(j);
    }
    if (chosen.empty()) return;
    if (chosen != factored) {
      factor.truncate(0);
      factor.append(ssize(chosen), [&](Block gram) { hessian.entries(chosen, chosen, gram); });
      factored = chosen;
    }
    Vector solved = take(correlations, chosen);
    factor.solve(solved);
    const double gain = dot(solved, take(correlations, chosen));
    if (!(gain < 0.9 * last_gain) || gain == 0) return;
    last_gain = gain;
    fill(step, 0);
    put(solved, chosen, step);
    set.multiply(step, product);
    curvature.multiply(product, response);
    add(-1, response, dual);
    curvature.center(dual);
  }
}

Evidence Certifier::collect(const LossState& state, const Point& point, double penalty_value,
                            bool as_unpenalized) {
  Evidence evidence{state.value(),
                    penalty_value,
                    as_unpenalized,
                    {state.predictor().begin(), state.predictor().end()},
                    {state.residual().begin(), state.residual().end()}};
  std::unique_ptr<Projection>& projection = projections_[as_unpenalized];
  if (!projection) projection = std::make_unique<Projection>(problem_, problem_.free_variables(0));
  if (projection->set.size() > 0) project(*projection, state.curvature(), point, evidence.dual);
  return evidence;
}

double Certifier::gap(const Evidence& evidence, View correlations, View w, double alpha) const {
  const double penalty = alpha * evidence.penalty, alignment = dot(w, correlations);
  const Conjugate conjugate = evidence.is_unpenalized
                                  ? Conjugate{1, kInfinity}
                                  : problem_.penalty->conjugate(correlations, alpha, w);
  const double largest = problem_.loss->largest_scale(evidence.dual);

  // θ = 0 is always a dual point. The conjugate is convex and 0 at 0, which bounds it at a scale.
  double gap = evidence.loss + penalty;
  const auto consider = [&](double scale, double conjugate_value) {
    const double penalty_part = penalty + conjugate_value - scale * alignment;
    if (!(penalty_part < gap)) return;
    const double loss_part = problem_.loss->mismatch(evidence.predictor, evidence.dual, scale);
    if (penalty_part + loss_part < gap) gap = penalty_part + loss_part;
  };
  consider(largest, largest * conjugate.value);
  if (conjugate.free_scale > 0) consider(std::min(largest, conjugate.free_scale), 0);
  return std::max(gap, 0.0);
}

}  // namespace structsparse
