#include "penalties/block_norm.hpp"

namespace structsparse {

double BlockNorm::value(View x) const {
  double total = 0;
  if (kind == NormKind::linf) {
    for (Index j = 0; j < ssize(x); ++j) total = std::max(total, weight(j) * std::abs(x[j]));
    return total;
  }
  for (Index j = 0; j < ssize(x); ++j) total += square(weight(j) * x[j]);
  return std::sqrt(total);
}

double BlockNorm::dual(View u) const {
  if (kind == NormKind::l2 && weights.empty()) return value(u);
  double total = 0;
  for (Index j = 0; j < ssize(u); ++j) {
    const double size = std::abs(u[j]) / weight(j);
    total += kind == NormKind::l2 ? square(size) : size;
  }
  return kind == NormKind::l2 ? std::sqrt(total) : total;
}

/// The level at which clipping d∘x removes `step` of dual norm. Newton's method on that piecewise
/// linear function rises to it, and ends when the clipped entries stop changing.
double BlockNorm::clip_level(View x, double step) const {
  double level = 0;
  for (double last_rate = 0;;) {
    double removed = 0, rate = 0;
    for (Index j = 0; j < ssize(x); ++j) {
      const double size = std::abs(x[j]), inverse = weights.empty() ? 1 : 1 / weights[j];
      const double share = size > level * inverse ? inverse : 0;
      removed += share * size;
      rate += share * inverse;
    }
    if (rate == 0 || rate == last_rate) return level;
    level = std::max(level, (removed - step) / rate);
    last_rate = rate;
  }
}

bool BlockNorm::prox(Span x, double step) const {
  const double size = dual(x);
  if (size <= step) {
    fill(x, 0);
    return false;
  }
  if (step == 0) return true;
  if (kind == NormKind::linf) {
    const double level = clip_level(x, step);
    for (Index j = 0; j < ssize(x); ++j) {
      const double bound = weights.empty() ? level : level / weights[j];
      x[j] = std::clamp(x[j], -bound, bound);
    }
  } else if (weights.empty()) {
    scale((size - step) / size, x);
  } else {
    thread_local Vector a, b;
    a.resize(x.size());
    b.resize(x.size());
    for (Index j = 0; j < ssize(x); ++j) {
      a[j] = weights[j] * x[j];
      b[j] = step * square(weights[j]);
    }
    const double norm = secular_root(a, b);
    for (Index j = 0; j < ssize(x); ++j) x[j] *= norm / (norm + b[j]);
  }
  return true;
}

/// Newton's method on the inverse square root of the sum rises to the root monotonically.
double secular_root(View a, View b) {
  double z = 0;
  for (Index i = 0; i < ssize(a); ++i) z = std::max(z, a[i] != 0 ? std::abs(a[i]) - b[i] : 0);
  for (int step = 0; step < 100; ++step) {
    double total = 0, slope = 0;
    for (Index i = 0; i < ssize(a); ++i) {
      const double inverse = a[i] != 0 ? 1 / (b[i] + z) : 0, term = square(a[i] * inverse);
      total += term;
      slope += term * inverse;
    }
    if (total <= 1) break;
    const double next = z + (std::sqrt(total) - 1) * total / slope;
    if (!(next > z)) break;
    z = next;
  }
  return z;
}

}  // namespace structsparse
