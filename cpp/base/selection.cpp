#include "base/selection.hpp"

#include "base/matrix.hpp"

namespace structsparse {
namespace {

// Below this size, partitioning is as fast as a round of filtering.
constexpr Index kFilteredSize = 2048;

/// By partitions of the magnitudes that are not zero.
double select(View values, Index rank) {
  const Index size = ssize(values) + simd::kExtractSlack;
  double stack[2 * (kFilteredSize + simd::kExtractSlack)];
  const Buffer heap = ssize(values) > kFilteredSize ? allocate(2 * size) : nullptr;
  double* room = heap ? heap.get() : stack;
  simd::Tally rest{};
  const simd::Window all{0, kInfinity};
  const Index count = simd::kernels().extract(values.data(), ssize(values), all, all, room, rest);
  return rank <= count ? simd::kernels().kth_largest(room, count, rank, room + size) : 0;
}

}  // namespace

double kth_largest_magnitude(View x, Index k) {
  const Index n = ssize(x);
  if (n > kFilteredSize) {
    const Buffer room = allocate(n + simd::kExtractSlack);
    // Bracket the answer between two ranks of a sample, and keep only what lies between them.
    Vector sample(std::cbrt(square(n)));
    const Index size = ssize(sample);
    for (Index i = 0; i < size; ++i) sample[i] = x[i * n / size + i * 40503 % (n / size)];
    const double rank = 1.0 * k * size / n, error = 3 * std::sqrt(rank * (1 - 1.0 * k / n)) + 2;
    const simd::Window window{rank + error < size ? select(sample, rank + error + 1) : 0,
                              rank - error >= 1 ? select(sample, rank - error) : kInfinity};
    simd::Tally settled{};
    const Index count = simd::kernels().extract(x.data(), n, window, window, room.get(), settled);
    const Index rest = k - settled.above;
    if (rest >= 1 && rest <= count) {
      const Span kept(room.get(), count);
      return count < n / 2 ? kth_largest_magnitude(kept, rest) : select(kept, rest);
    }
    if (rest > count) {
      const simd::Window ties{std::nextafter(window.low, 0.0), window.low};
      const double tied = window.low > 0 ? simd::kernels().tally(x.data(), n, ties).within : n;
      if (rest <= count + tied) return window.low;
    }
  }
  return select(x, k);
}

}  // namespace structsparse
