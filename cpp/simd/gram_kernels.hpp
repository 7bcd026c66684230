// The Gram matrix of rows that the caller packs as it centres and weights them. BLAS would copy
// them twice more, which on a hundred columns takes half as long as multiplying.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

// The accumulators, three operands and one broadcast fill the 16 or 32 registers.
constexpr Index kStripWidth = 3 * kLanes;
constexpr Index kTileColumns = kLanes < 4 ? 3 : kLanes;

template <int kPacks>
inline void add_tile(const double* left, const double* right, Index rows, double* out, Index stride,
                     const char* coming, Index coming_step) {
  Pack totals[kTileColumns][kPacks] = {};
#pragma GCC unroll 2
  for (Index i = 0; i < rows * kStripWidth; i += kStripWidth, coming += coming_step) {
    __builtin_prefetch(coming, 0, 2);
    Pack packs[kPacks];
    for (int p = 0; p < kPacks; ++p) packs[p] = load(left + i + p * kLanes);
#pragma GCC unroll 8
    for (int j = 0; j < kTileColumns; ++j) {
      for (int p = 0; p < kPacks; ++p) totals[j][p] += right[i + j] * packs[p];
    }
  }
#pragma GCC unroll 8
  for (int j = 0; j < kTileColumns; ++j) {
    for (int p = 0; p < kPacks; ++p) {
      store(out + j * stride + p * kLanes, load(out + j * stride + p * kLanes) + totals[j][p]);
    }
  }
}

void add_gram(const double* packed, Index rows, Index side, double* out, Index stride,
              const char* coming, Index coming_bytes) {
  // Bytes for each register and row of a tile: no more than memory can bring in that time.
  constexpr Index kComingStep = 10;
  for (Index left = 0; left < side; left += kStripWidth) {
    for (Index top = left; top < side; top += kStripWidth) {
      const Index height = side - top < kStripWidth ? side - top : kStripWidth;
      for (Index j = 0; j < kStripWidth && left + j < side; j += kTileColumns) {
        const Index skipped = top == left ? j / kLanes * kLanes : 0;
        const Index packs = (height - skipped + kLanes - 1) / kLanes;
        const auto tile = packs == 3 ? add_tile<3> : packs == 2 ? add_tile<2> : add_tile<1>;
        const Index step = coming_bytes >= rows * packs * kComingStep ? packs * kComingStep : 0;
        tile(packed + top * rows + skipped, packed + left * rows + j, rows,
             out + (left + j) * stride + top + skipped, stride, coming, step);
        coming += rows * step;
        coming_bytes -= rows * step;
      }
    }
  }
}

}  // namespace
}  // namespace structsparse::simd
