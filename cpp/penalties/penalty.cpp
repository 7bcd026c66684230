#include "penalties/penalty.hpp"

#include "base/errors.hpp"

namespace structsparse {

void Expansion::add_product(double factor, View x, Span out) const {
  for (Index i = 0; i < ssize(x); ++i) out[i] += factor * diagonal[i] * x[i];
  for (const auto& [weight, places, vector] : terms) {
    double along = 0;
    for (Index i = 0; i < ssize(places); ++i) along += vector[i] * x[places[i]];
    for (Index i = 0; i < ssize(places); ++i) out[places[i]] += factor * weight * along * vector[i];
  }
}

Conjugate Penalty::conjugate(View u, double alpha, View) const {
  const double size = dual_norm(u);
  if (degree() == 2) return {0, size * (size / alpha) / 2};
  return {size <= alpha ? 1 : alpha / size, kInfinity};
}

void Penalty::confine(View w, Span guess) const {
  for (Index j = 0; j < ssize(w); ++j) guess[j] = guess[j] * w[j] > 0 ? guess[j] : 0;
}

void require_finite(bool is_finite) { require(is_finite, "The vector contains NaN or infinity"); }

double finite_unit_scale(View x) {
  const double largest = max_magnitude(x);
  require_finite(std::isfinite(largest));
  return unit_scale(largest);
}

void keep_zeros(View w, Span guess) {
  for (Index j = 0; j < ssize(w); ++j) guess[j] = w[j] != 0 ? guess[j] : 0;
}

}  // namespace structsparse
