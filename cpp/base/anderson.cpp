#include "base/anderson.hpp"

#include "base/blas.hpp"

namespace structsparse {
namespace {

// Added to the diagonal, as a share of it, so that dependent steps have a factor too.
constexpr double kShift = 1e-12;

}  // namespace

Anderson::Anderson(Index memory)
    : memory_(memory), products_(memory, memory), factor_(memory, memory), lines_(memory) {}

void Anderson::record(View from, View to, View metric) {
  if (size() == memory_) {
    std::ranges::rotate(kept_, kept_.begin() + 1);
  } else {
    kept_.push_back(size());
  }
  const Index column = kept_.back();
  steps_.resize(ssize(to), memory_);
  ends_.resize(ssize(to), memory_);
  copy(to, ends_.column(column));
  const Span step = steps_.column(column);
  std::ranges::transform(to, from, step.begin(), std::minus());
  if (size() == 1) {
    roots_.resize(metric.size());
    std::ranges::transform(metric, roots_.begin(), [](double x) { return std::sqrt(x); });
  }
  for (Index j = 0; j < ssize(roots_); ++j) step[j] *= roots_[j];
  shares_.resize(size());
  dot_columns(steps_.all(), kept_, step, shares_);
  for (Index i = 0; i < size(); ++i)
    products_(kept_[i], column) = products_(column, kept_[i]) = shares_[i];
}

bool Anderson::extrapolate(Span guess) {
  if (size() < 2) return false;
  const Block factor = factor_.all().block(0, 0, size(), size());
  for (Index j = 0; j < size(); ++j) {
    for (Index i = j; i < size(); ++i) factor(i, j) = products_(kept_[i], kept_[j]);
    factor(j, j) *= 1 + kShift;
  }
  if (!blas::cholesky(factor)) return false;
  fill(shares_, 1);
  simd::kernels().solve_lower(factor.data, factor.stride, size(), shares_.data());
  simd::kernels().solve_lower_transposed(factor.data, factor.stride, size(), shares_.data());
  scale(1 / sum(shares_), shares_);
  // As a correction to the last end, so that variables that did not move stay exactly as they are.
  const View last = ends_.column(kept_.back());
  for (Index i = 0; i + 1 < size(); ++i) lines_[i] = ends_.column(kept_[i]).data();
  copy(last, guess);
  simd::kernels().combine({lines_.data(), false, size() - 1, ssize(last), nullptr, last.data()},
                          shares_.data(), 0, 1, guess.data(), 0);
  return std::isfinite(max_magnitude(guess));
}

}  // namespace structsparse
