// The Gram matrix of rows that the caller packs as it centres and weights them. BLAS would copy
// them twice more, which on a hundred columns takes half as long as multiplying.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

// Twelve accumulators, three operands and one broadcast fill sixteen registers.
constexpr Index kStripWidth = 3 * kLanes;
constexpr Index kTileColumns = kLanes < 4 ? 3 : 4;

template <int kPacks>
inline void add_tile(const double* left, const double* right, Index rows, double* out,
                     Index stride) {
  Pack totals[kTileColumns][kPacks] = {};
#pragma GCC unroll 2
  for (Index i = 0; i < rows * kStripWidth; i += kStripWidth) {
    Pack packs[kPacks];
    for (int p = 0; p < kPacks; ++p) packs[p] = load(left + i + p * kLanes);
    for (int j = 0; j < kTileColumns; ++j) {
      for (int p = 0; p < kPacks; ++p) totals[j][p] += right[i + j] * packs[p];
    }
  }
#pragma GCC unroll 4
  for (int j = 0; j < kTileColumns; ++j) {
    for (int p = 0; p < kPacks; ++p) {
      store(out + j * stride + p * kLanes, load(out + j * stride + p * kLanes) + totals[j][p]);
    }
  }
}

void add_gram(const double* packed, Index rows, Index strips, double* out, Index stride) {
  for (Index column_strip = 0; column_strip < strips; ++column_strip) {
    for (Index row_strip = column_strip; row_strip < strips; ++row_strip) {
      for (Index j = 0; j < kStripWidth; j += kTileColumns) {
        const Index skipped = row_strip == column_strip ? j / kLanes * kLanes : 0;
        const auto tile = skipped == 0        ? add_tile<3>
                          : skipped == kLanes ? add_tile<2>
                                              : add_tile<1>;
        tile(packed + row_strip * rows * kStripWidth + skipped,
             packed + column_strip * rows * kStripWidth + j, rows,
             out + (column_strip * kStripWidth + j) * stride + row_strip * kStripWidth + skipped,
             stride);
      }
    }
  }
}

}  // namespace
}  // namespace structsparse::simd
