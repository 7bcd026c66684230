#include "penalties/latent_group.hpp"

#include "base/errors.hpp"
#include "penalties/latent_multipliers.hpp"

namespace structsparse {

Vector LatentGroup::decompose(View w) const {
  require(!groups_.is_outside_domain(w), "w is not zero on a feature that is in no group");
  const Vector lambda = find_latent_multipliers(groups_, scaled_copy(w, finite_unit_scale(w)), 0),
               sums = sum_over_groups(groups_, lambda);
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
      step > 0
          ? sum_over_groups(groups_, find_latent_multipliers(groups_, scaled_copy(v, unit), offset))
          : Vector(size(), 1.0);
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
