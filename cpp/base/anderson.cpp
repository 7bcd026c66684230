#include "base/anderson.hpp"

#include "base/cholesky.hpp"

namespace structsparse {

void Anderson::clear() {
  steps_.clear();
  ends_.clear();
}

void Anderson::record(View from, View to, View metric) {
  if (size() == memory_) {
    steps_.pop_front();
    ends_.pop_front();
  }
  ends_.emplace_back(to.begin(), to.end());
  Vector& step = steps_.emplace_back(to.size());
  for (Index j = 0; j < ssize(to); ++j) step[j] = (to[j] - from[j]) * std::sqrt(metric[j]);
}

bool Anderson::extrapolate(Span guess) const {
  if (size() < 2) return false;
  Cholesky factor;
  factor.append(size(), [&](Block gram) {
    for (Index j = 0; j < size(); ++j) {
      for (Index i = j; i < size(); ++i) gram(i, j) = dot(steps_[i], steps_[j]);
    }
  });
  Vector shares(size(), 1.0);
  factor.solve(shares);
  scale(1 / sum(shares), shares);
  // As a correction to the last end, so that variables that did not move stay exactly as they are.
  const Vector& last = ends_.back();
  copy(last, guess);
  for (Index i = 0; i + 1 < size(); ++i) {
    for (Index j = 0; j < ssize(guess); ++j) guess[j] += shares[i] * (ends_[i][j] - last[j]);
  }
  return std::isfinite(max_magnitude(guess));
}

}  // namespace structsparse
