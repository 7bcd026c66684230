#include "solvers/radial_step.hpp"

#include "base/cholesky.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// Blocks that one step may shrink to nothing. The sweeps see to any more.
constexpr int kMostDrops = 24;

/// The terms' places, and then each other place by itself.
Rays place_rays(const Expansion& expansion) {
  Rays rays;
  Mask is_used(expansion.variables.size());
  for (const Expansion::Term& term : expansion.terms) {
    for (const Index place : term.places) is_used[place] = true;
    rays.variables.insert(rays.variables.end(), term.places.begin(), term.places.end());
    rays.runs.append(ssize(term.places));
  }
  for (Index place = 0; place < ssize(is_used); ++place) {
    if (is_used[place]) continue;
    rays.variables.push_back(place);
    rays.runs.append(1);
  }
  return rays;
}

/// Lowers ½sᵀHs − descentᵀs from s = 0, over s ≥ floors.
Vector minimize_above(const Matrix& hessian, Vector descent, View floors) {
  Cholesky factor;
  factor.append(hessian.rows(), [&](Block rows) { copy(hessian.all(), rows); });
  Vector s(floors.size(), 0.0);
  Indices open = index_range(0, ssize(s));
  for (int drops = 0; drops < kMostDrops && !open.empty(); ++drops) {
    poll_interrupt();
    Vector direction = descent;
    factor.solve(direction);
    if (!(dot(direction, descent) > 0 && max_magnitude(direction) < kInfinity)) break;
    double length = 1;
    Index first = -1;
    for (Index i = 0; i < ssize(open); ++i) {
      if (s[open[i]] + length * direction[i] >= floors[open[i]]) continue;
      length = (floors[open[i]] - s[open[i]]) / direction[i];
      first = i;
    }
    for (Index i = 0; i < ssize(open); ++i) s[open[i]] += length * direction[i];
    if (first < 0) break;
    s[open[first]] = floors[open[first]];
    scale(1 - length, descent);
    factor.remove(first);
    open.erase(open.begin() + first);
    descent.erase(descent.begin() + first);
  }
  return s;
}

}  // namespace

/// Later steps leave room for the sweeps' own extrapolation, in case the directions are what is
/// slow.
double RadialStep::interval(const Expansion& expansion, int steps) {
  Index count = ssize(expansion.variables);
  for (const Expansion::Term& term : expansion.terms) count -= ssize(term.places) - 1;
  return std::max(model_.cost_of_rays(count, ssize(expansion.variables)) * 0.7,
                  steps < 6 ? 2.0 : 6.0);
}

void RadialStep::correct(const Penalty&, const Expansion& expansion, double alpha, Span w) {
  Rays rays = place_rays(expansion);
  const Vector gradient = take(expansion.gradient, rays.variables);
  rays.variables = take(expansion.variables, rays.variables);
  rays.values = take(w, rays.variables);
  const Index count = rays.runs.count();
  Matrix hessian(count, count);
  Vector descent(count), floors(count);
  model_.look_along(rays, hessian.all(), descent);
  for (Index r = 0; r < count; ++r) {
    const double penalty = dot(rays.runs.of(r, gradient), rays.runs.of(r, rays.values));
    descent[r] -= alpha * penalty;
    floors[r] = penalty > 0 ? -1 : -kInfinity;
  }
  const Vector lengths = minimize_above(hessian, std::move(descent), floors);
  model_.move_along(rays, lengths);
  for (Index r = 0; r < count; ++r) {
    for (const Index j : rays.runs.of(r, rays.variables)) w[j] = w[j] * (1 + lengths[r]) + 0.0;
  }
}

}  // namespace structsparse
