#include "solvers/gap_estimate.hpp"

namespace structsparse {

double GapEstimate::operator()(View w, View descents) const {
  // An error in a free variable disturbs every other gradient, so it counts to first order.
  double gap = 0, alignment = dot(w, descents);
  for (const Index j : free) {
    const bool is_blocked = penalty.is_nonnegative() && w[j] == 0 && descents[j] < 0;
    alignment -= w[j] * descents[j];
    if (diagonal[j] > 0 && !is_blocked) gap += std::abs(descents[j]) * std::sqrt(2 * loss / diagonal[j]);
  }
  if (alpha == 0) return gap;
  const auto [scale, conjugate] = penalty.conjugate(descents, alpha, w);
  return gap + alpha * penalty.value(w) +
         std::min(square(1 - scale) * loss - scale * alignment, conjugate - alignment);
}

}  // namespace structsparse
