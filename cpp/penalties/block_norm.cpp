#include "penalties/block_norm.hpp"

namespace structsparse {
namespace {

// From this length the vector kernels beat a plain loop.
constexpr Index kLongBlock = 24;

}  // namespace

double BlockNorm::value(View x) const {
  if (weights.empty() && ssize(x) >= kLongBlock)
    return kind == NormKind::l2 ? std::sqrt(dot(x, x)) : max_magnitude(x);
  if (weights.empty() && kind == NormKind::l2)
    return std::sqrt(std::transform_reduce(x.begin(), x.end(), x.begin(), 0.0));
  double total = 0;
  for (Index j = 0; j < ssize(x); ++j) {
    const double size = weight(j) * std::abs(x[j]);
    total = kind == NormKind::l2 ? total + square(size) : std::max(total, size);
  }
  return kind == NormKind::l2 ? std::sqrt(total) : total;
}

double BlockNorm::dual(View u) const {
  if (kind == NormKind::l2 && weights.empty()) return value(u);
  if (weights.empty() && ssize(u) >= kLongBlock)
    return simd::kernels().tally(u.data(), ssize(u), {0, kInfinity}).sum_within;
  double total = 0;
  for (Index j = 0; j < ssize(u); ++j) {
    const double size = std::abs(u[j]) / weight(j);
    total += kind == NormKind::l2 ? square(size) : size;
  }
  return kind == NormKind::l2 ? std::sqrt(total) : total;
}

/// Newton's method on the piecewise linear amount removed rises to the level, and ends when the
/// clipped entries stop changing.
double BlockNorm::clip_level(View x, double step) const {
  double level = 0;
  for (double last_rate = 0;;) {
    double removed = 0, rate = 0;
    const bool is_long = weights.empty() && ssize(x) >= kLongBlock;
    if (is_long) {
      const simd::Tally above = simd::kernels().tally(x.data(), ssize(x), {level, kInfinity});
      removed = above.sum_within;
      rate = above.within;
    }
    for (Index j = 0; j < ssize(x) && !is_long; ++j) {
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
