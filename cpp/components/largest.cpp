#include "components/largest.hpp"

#include "base/selection.hpp"

namespace structsparse {

Indices largest_positions(View x, Index count) {
  if (count >= ssize(x)) return index_range(0, ssize(x));
  if (count == 0) return {};
  const double cut = kth_largest_magnitude(x, count);
  Index ties = count - simd::kernels().tally(x.data(), ssize(x), {0, cut}).above;
  Indices positions;
  positions.reserve(count);
  for (Index j = 0; j < ssize(x) && ssize(positions) < count; ++j) {
    if (std::abs(x[j]) >= cut && (std::abs(x[j]) > cut || ties-- > 0)) positions.push_back(j);
  }
  return positions;
}

void keep_largest(Index count, Span x) {
  const Indices positions = largest_positions(x, count);
  const Vector kept = take(x, positions);
  fill(x, 0);
  put(kept, positions, x);
}

}  // namespace structsparse
