// Counting, selecting and shrinking magnitudes. Thresholds are never negative, so the zeros that
// pad the last register count for nothing. x·0 is NaN exactly when x is not finite.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

double max_magnitude(const double* x, Index n) {
  Pack largest[2] = {}, poison[2] = {};
  for_each_pack(x, n, [&](Pack pack, int parity) {
    largest[parity] = max(magnitude(pack), largest[parity]);
    poison[parity] += pack * 0.0;
  });
  const Pack both = max(largest[0], largest[1]);
  double result = 0;
  for (Index lane = 0; lane < kLanes; ++lane) result = both[lane] > result ? both[lane] : result;
  return result + sum(poison[0] + poison[1]);
}

struct TallyLanes {
  Mask above{}, within{};
  Pack sums[2] = {};

  void add(Mask is_above, Mask is_within, Pack size, int parity) {
    above -= is_above;
    within -= is_within;
    sums[parity] += size * where(is_within, broadcast(1.0));
  }

  Tally total() const { return {sum(above), sum(within), sum(sums[0] + sums[1])}; }
};

Tally tally(const double* x, Index n, Window window) {
  TallyLanes lanes;
  for_each_pack(x, n, [&](Pack pack, int parity) {
    const Pack size = magnitude(pack);
    const Mask above = size > window.high;
    lanes.add(above, (size > window.low) & ~above, size, parity);
  });
  return lanes.total();
}

Index extract(const double* x, Index n, Window lower, Window upper, double* out, Tally& settled) {
  TallyLanes lanes;
  Index count = 0;
  for_each_pack(x, n, [&](Pack pack, int parity) {
    const Pack size = magnitude(pack);
    const Mask above = size > upper.high, between = (size > lower.high) & (size <= upper.low);
    lanes.add(above, between, size, parity);
    count += store_chosen(out + count, (size > lower.low) & ~(above | between), size);
  });
  const Tally found = lanes.total();
  settled.above += found.above;
  settled.within += found.within;
  settled.sum_within += found.sum_within;
  return count;
}

double kth_largest(double* x, Index n, Index k, double* room) {
  for (unsigned random = 1;;) {
    const auto draw = [&] {
      random = random * 1664525 + 1013904223;
      return x[std::uint64_t{random} * n >> 32];
    };
    const Pack a = broadcast(draw()), b = broadcast(draw()), c = broadcast(draw());
    const Pack pivot = max(min(a, b), min(max(a, b), c));
    // The median of three is the pivot. The smaller entries stay in x, behind the reading.
    Index greater = 0, less = 0;
    for_each_pack(x, n, [&](Pack pack, int) {
      greater += store_chosen(room + greater, pack > pivot, pack);
      less += store_chosen(x + less, (pack < pivot) & (pack > 0), pack);
    });
    if (k <= greater) {
      double* const old = x;
      x = room, room = old, n = greater;
    } else if (k > n - less) {
      k -= n - less, n = less;
    } else {
      return pivot[0];
    }
  }
}

double squares_above(const double* x, Index n, double floor, double scale) {
  Pack squares[2] = {};
  for_each_pack(x, n, [&](Pack pack, int parity) {
    const Pack scaled = where(magnitude(pack) > floor, pack * scale);
    squares[parity] += scaled * scaled;
  });
  return sum(squares[0] + squares[1]);
}

bool shrink(const double* x, Index n, double factor, double threshold, double* out) {
  Mask poison{};
  transform(x, n, out, [&](Pack pack) {
    const Pack size = magnitude(pack), shrunk = min(factor * size, size - threshold);
    poison |= ~(size <= __DBL_MAX__);
    return where(shrunk > 0, from_bits(bits(shrunk) | (bits(pack) ^ bits(size))));
  });
  return sum(poison) == 0;
}

void shrink_lengths(double* squares, const double* weights, double step, Index n, double* factors) {
#pragma omp simd
  for (Index i = 0; i < n; ++i) {
    const double length = __builtin_sqrt(squares[i]), rest = length - step * weights[i];
    squares[i] = rest > 0 ? rest * rest : 0;
    factors[i] = rest > 0 ? rest / length : 0;
  }
}

}  // namespace
}  // namespace structsparse::simd
