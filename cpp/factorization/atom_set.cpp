#include "factorization/atom_set.hpp"

#include "penalties/block_norm.hpp"

namespace structsparse {

void project(AtomSet set, View metric, Span x) {
  if (set == AtomSet::anywhere) return;
  if (set != AtomSet::ball) {
    for (double& entry : x) entry = std::max(entry, 0.0);
  }
  if (set == AtomSet::nonnegative_l1_ball) {
    // By Moreau's identity, this takes away what the prox of an ℓ∞ norm leaves.
    Vector roots(metric.begin(), metric.end()), scaled(x.begin(), x.end());
    for (Index i = 0; i < ssize(roots); ++i) scaled[i] *= roots[i] = std::sqrt(roots[i]);
    const double level = BlockNorm{NormKind::linf, roots}.clip_level(scaled, 1);
    for (Index i = 0; i < ssize(x); ++i)
      x[i] = std::max(x[i] - (metric.empty() ? level : level / metric[i]), 0.0);
    return;
  }
  const double squares = dot(x, x);
  if (squares <= 1) return;
  if (metric.empty()) return scale(1 / std::sqrt(squares), x);
  Vector pulls(x.size());
  std::ranges::transform(x, metric, pulls.begin(), std::multiplies());
  const double multiplier = secular_root(pulls, metric);
  for (Index i = 0; i < ssize(x); ++i) x[i] = pulls[i] / (metric[i] + multiplier);
}

}  // namespace structsparse
