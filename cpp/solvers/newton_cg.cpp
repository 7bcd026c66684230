#include "solvers/newton_cg.hpp"

#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// The support is still a guess, so a rough solution will do.
constexpr double kResidualShare = 1e-2;

Vector inverse_diagonal(const Quadratic& model, const Expansion& expansion, double alpha) {
  Vector diagonal = take(model.diagonal(), expansion.variables);
  add(alpha, expansion.diagonal, diagonal);
  for (const auto& [weight, places, vector] : expansion.terms) {
    for (Index i = 0; i < ssize(places); ++i)
      diagonal[places[i]] += alpha * weight * square(vector[i]);
  }
  for (double& entry : diagonal) entry = entry > 0 ? 1 / entry : 0;
  return diagonal;
}

}  // namespace

void newton_cg_step(Quadratic& model, const Penalty& penalty, double alpha, int iterations,
                    Span w) {
  Expansion expansion;
  if (!penalty.expand(w, expansion)) return;
  const Indices& support = expansion.variables;
  const Index size = ssize(support);
  const Vector inverse = inverse_diagonal(model, expansion, alpha);

  Vector spread(w.size());
  model.descents(spread);
  Vector residual = take(spread, support), step(size, 0.0), direction(size, 0.0), product(size);
  add(-alpha, expansion.gradient, residual);
  fill(spread, 0);
  double first_energy = 0, last_energy = kInfinity;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    poll_interrupt();
    const double energy =
        simd::kernels().weighted_dot(residual.data(), inverse.data(), residual.data(), size);
    if (iteration == 0) first_energy = energy;
    if (!(energy > square(kResidualShare) * first_energy)) break;
    for (Index i = 0; i < size; ++i) {
      direction[i] = inverse[i] * residual[i] + energy / last_energy * direction[i];
    }
    last_energy = energy;
    put(direction, support, spread);
    model.probe(spread);
    model.curvature_along(support, product);
    expansion.add_product(alpha, direction, product);
    const double curvature = dot(direction, product);
    if (!(curvature > 0)) break;
    add(energy / curvature, direction, step);
    add(-energy / curvature, product, residual);
  }

  put(step, support, spread);
  Vector goal(w.size());
  for (double length = 1; length > 1e-3; length /= 3) {
    copy(w, goal);
    add(length, spread, goal);
    penalty.confine(w, goal);
    if (descend(model, penalty, alpha, goal, 0, w) > 0) return;
  }
}

}  // namespace structsparse
