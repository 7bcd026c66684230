#include "solvers/gap_estimate.hpp"

namespace structsparse {

double GapEstimate::operator()(View w, View descents) const {
  // An error in a free variable disturbs every other gradient, so it counts to first order.
  const auto as_if_free = [&](Index j) {
    const bool is_blocked = penalty.is_nonnegative() && w[j] == 0 && descents[j] < 0;
    return diagonal[j] > 0 && !is_blocked
               ? std::abs(descents[j]) * std::sqrt(2 * loss / diagonal[j])
               : 0;
  };
  const double value = alpha * penalty.value(w);
  double unpenalized_gap = kInfinity;
  if (value <= negligible_penalty) {
    unpenalized_gap = value;
    for (Index j = 0; j < ssize(w); ++j) unpenalized_gap += as_if_free(j);
  }
  if (alpha == 0) return unpenalized_gap;

  double gap = value, alignment = dot(w, descents);
  for (const Index j : free) {
    alignment -= w[j] * descents[j];
    gap += as_if_free(j);
  }
  const auto [scale, conjugate] = penalty.conjugate(descents, alpha, w);
  gap += std::min((1 - scale) * (has_straight_pieces ? 1 : 1 - scale) * loss - scale * alignment,
                  conjugate - alignment);
  return std::min(gap, unpenalized_gap);
}

}  // namespace structsparse
