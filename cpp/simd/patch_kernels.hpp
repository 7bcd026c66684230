// Comparing the patches of an image.
#pragma once

#include "simd/single_kernels.hpp"

namespace structsparse::simd {
namespace {

void patch_distances(const float* patch, const float* corner, Index width, Index side, Index down,
                     Index across, float* out) {
  in_runs(down, [&]<int kRows>(Index top) {
    for (Index left = 0; left < across; left += kSingleLanes) {
      Singles totals[kRows] = {};
      for (Index i = 0; i < side * width; i += width) {
        for (Index j = i; j < i + side; ++j) {
          for (int r = 0; r < kRows; ++r) {
            const Singles difference = *singles(corner + (top + r) * width + left + j) - patch[j];
            totals[r] += difference * difference;
          }
        }
      }
      for (int r = 0; r < kRows; ++r)
        *reinterpret_cast<Singles*>(out + (top + r) * across + left) = totals[r];
    }
  });
}

}  // namespace
}  // namespace structsparse::simd
