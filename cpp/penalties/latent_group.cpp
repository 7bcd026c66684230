#include "penalties/latent_group.hpp"

#include <utility>

#include "base/anderson.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "penalties/block_norm.hpp"

namespace structsparse {
namespace {

// Sweeps end when no Λ moves by more than this share of offset + Λ.
constexpr double kAccuracy = 1e-13;
constexpr int kMostSweeps = 20000;
constexpr int kSweepsPerExtrapolation = 6;

}  // namespace

Vector LatentGroup::totals(View multipliers) const {
  Vector sums(size(), 0.0);
  for (Index g = 0; g < groups_.count(); ++g) {
    if (multipliers[g] == 0) continue;
    for (const Index j : groups_.of(g)) sums[j] += multipliers[g];
  }
  return sums;
}

Vector LatentGroup::multipliers(View v, double offset) const {
  const auto objective = [&](View at) {
    const Vector sums = totals(at);
    double total = 0;
    for (Index j = 0; j < size(); ++j) {
      if (v[j] != 0 && role(j) == Role::penalized) total += square(v[j]) / (offset + sums[j]);
    }
    for (Index g = 0; g < groups_.count(); ++g) total += at[g] * square(groups_.weights[g]);
    return total;
  };
  Vector lambda(groups_.count(), 0.0), guess(lambda.size()), a, b;
  const Vector metric(lambda.size(), 1.0);
  Anderson anderson(kSweepsPerExtrapolation);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    poll_interrupt();
    const Vector before = lambda;
    Vector sums = totals(lambda);
    bool has_moved = false;
    for (Index g = 0; g < groups_.count(); ++g) {
      groups_.gather(g, v, 1 / groups_.weights[g], a);
      for (double& others : groups_.gather(g, sums, 1, b))
        others = offset + std::max(others - lambda[g], 0.0);
      const double next = secular_root(a, b), change = next - std::exchange(lambda[g], next);
      if (change == 0) continue;
      for (const Index j : groups_.of(g)) {
        sums[j] += change;
        has_moved |= v[j] != 0 && std::abs(change) > kAccuracy * (offset + sums[j]);
      }
    }
    if (!has_moved) break;
    anderson.record(before, lambda, metric);
    if (anderson.size() < kSweepsPerExtrapolation) continue;
    if (anderson.extrapolate(guess)) {
      for (double& entry : guess) entry = std::max(entry, 0.0);
      if (objective(guess) <= objective(lambda) * (1 + 2 * kEpsilon)) lambda = guess;
    }
    anderson.clear();
  }
  return lambda;
}

Vector LatentGroup::decompose(View w) const {
  require(!groups_.is_outside_domain(w), "w is not zero on a feature that is in no group");
  const Vector lambda = multipliers(scaled_copy(w, finite_unit_scale(w)), 0), sums = totals(lambda);
  Vector parts;
  for (Index g = 0; g < groups_.count(); ++g) {
    for (const Index j : groups_.of(g))
      parts.push_back(lambda[g] > 0 ? w[j] * (lambda[g] / sums[j]) : 0);
  }
  return parts;
}

double LatentGroup::value(View w) const {
  if (groups_.is_outside_domain(w)) return kInfinity;
  const Vector parts = decompose(w);
  double total = 0;
  for (Index g = 0; g < groups_.count(); ++g) {
    total += groups_.weights[g] *
             euclidean_norm(View(parts).subspan(groups_.starts[g], groups_.size_of(g)));
  }
  return total;
}

void LatentGroup::prox(View v, double step, Span x) const {
  const double unit = finite_unit_scale(v), offset = std::min(step * unit, 1e100);
  const Vector sums =
      step > 0 ? totals(multipliers(scaled_copy(v, unit), offset)) : Vector(size(), 1.0);
  groups_.prox_outside(v, x);
  for (Index j = 0; j < size(); ++j) {
    if (role(j) == Role::penalized) x[j] = sums[j] > 0 ? v[j] * (sums[j] / (offset + sums[j])) : 0;
  }
}

double LatentGroup::dual_norm(View u) const {
  double largest = 0;
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g) {
    largest = std::max(largest, euclidean_norm(groups_.gather(g, u, 1, room)) / groups_.weights[g]);
  }
  return largest;
}

}  // namespace structsparse
