#include "base/selection.hpp"

#include "base/matrix.hpp"

namespace structsparse {
namespace {

// Below this size, scalar selection is as fast as another round of filtering.
constexpr Index kFilteredSize = 256;

double select(Span values, Index rank) {
  for (double& value : values) value = std::abs(value);
  std::nth_element(values.begin(), values.begin() + rank - 1, values.end(), std::greater());
  return values[rank - 1];
}

}  // namespace

double kth_largest_magnitude(View x, Index k) {
  const Index n = ssize(x);
  const Buffer room = allocate(n + simd::kExtractSlack);
  if (n > kFilteredSize) {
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
  copy(x, Span(room.get(), n));
  return select(Span(room.get(), n), k);
}

}  // namespace structsparse
