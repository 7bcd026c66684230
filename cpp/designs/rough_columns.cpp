#include "designs/rough_columns.hpp"

#include "base/parallel.hpp"

namespace structsparse {
namespace {

constexpr Index kPadding = 2 * simd::kMaxLanes;
// Sums of products with numbers near 1 stay well inside a float's range.
constexpr double kLargestSize = 1e20;
// Enough in one direction for the processor to fetch ahead.
constexpr Index kRunNumbers = 16'000;

}  // namespace

RoughColumns::RoughColumns(Index rows)
    : rows_(rows),
      padded_rows_((rows + kPadding - 1) / kPadding * kPadding),
      pairs_(padded_rows_ / 2, 0),
      room_(allocate(padded_rows_ / 2)) {}

bool RoughColumns::extend(ConstBlock exact) {
  for (Index j = pairs_.columns(); j < exact.columns; ++j) {
    const double size = max_magnitude(exact.column(j));
    if (size > kLargestSize || (size > 0 && size < 1 / kLargestSize)) return false;
    pairs_.resize(pairs_.rows(), exact.columns);
    pairs_.resize(pairs_.rows(), j + 1);
    float* out = const_cast<float*>(line(j));
    simd::kernels().narrow(1, &exact(0, j), rows_, out);
    std::fill(out + rows_, out + padded_rows_, 0.0f);
  }
  return true;
}

double RoughColumns::dot(WeightedColumn column, View v) const {
  return simd::kernels().single_dot(line(column.slot), column.weights, v.data(), rows_);
}

void RoughColumns::add(double a, WeightedColumn column, Span v) const {
  simd::kernels().single_add(a, line(column.slot), column.weights, v.data(), rows_);
}

void RoughColumns::combine(IndexView slots, View factors, Span out) const {
  const double unit = unit_scale(max_magnitude(factors));
  lines_.resize(slots.size());
  factors_.resize(slots.size());
  Index count = 0;
  for (Index i = 0; i < ssize(slots); ++i) {
    lines_[count] = line(slots[i]);
    factors_[count] = static_cast<float>(unit * factors[i]);
    count += std::abs(unit * factors[i]) >= 1 / kLargestSize;
  }
  lines_.resize(count);
  std::fill_n(room(), padded_rows_, 0.0f);
  parallel_ranges(padded_rows_ / kPadding, kPadding / 2.0 * ssize(lines_),
                  [&](Index first, Index last) {
                    std::vector<const float*> shifted(first > 0 ? lines_.size() : 0);
                    for (Index i = 0; i < ssize(shifted); ++i)
                      shifted[i] = lines_[i] + first * kPadding;
                    simd::kernels().single_combine(first > 0 ? shifted.data() : lines_.data(),
                                                   ssize(lines_), (last - first) * kPadding,
                                                   factors_.data(), room() + first * kPadding);
                  });
  simd::kernels().single_add(1 / unit, room(), nullptr, out.data(), rows_);
}

void RoughColumns::dots(IndexView slots, View v, Span out) const {
  const double unit = unit_scale(max_magnitude(v));
  simd::kernels().narrow(unit, v.data(), rows_, room());
  std::fill(room() + rows_, room() + padded_rows_, 0.0f);
  lines_.resize(slots.size());
  for (Index i = 0; i < ssize(slots); ++i) lines_[i] = line(slots[i]);
  parallel_ranges(ssize(slots), rows_ / 2.0, [&](Index first, Index last) {
    // Backwards, to meet what `combine` has just left in the cache.
    const Index run = std::max<Index>(kRunNumbers / padded_rows_ / 6, 1) * 6;
    for (Index stop = last; stop > first; stop -= run) {
      const Index start = std::max(stop - run, first);
      simd::kernels().single_dots(&lines_[start], stop - start, padded_rows_, room(), &out[start]);
    }
  });
  scale(1 / unit, out);
}

}  // namespace structsparse
