#pragma once

#include <functional>

#include "base/matrix.hpp"

namespace structsparse {

/// The square patches of images of one shape, stored by row, column and channel. A patch is named
/// by the number of its top left pixel.
struct PatchGrid {
  Index height;
  Index width;
  Index channels;
  Index side;

  Index pixels() const { return height * width; }
  Index patch_size() const { return side * side * channels; }

  void read(View image, Index patch, Span out) const;
  /// 0, stride, 2·stride, …, and always the last patch along a side of this length.
  Indices starts(Index length, Index stride) const;
};

/// Sets of similar patches, of one size, each led by its reference.
struct PatchSets {
  Index size;
  Indices patches;

  Index count() const { return ssize(patches) / size; }
  IndexView of(Index set) const { return IndexView(patches).subspan(set * size, size); }
};

/// For references `stride` apart, the nearest patches of `guide`, which has one channel, within
/// `radius` pixels. Sets have `size` patches, or as many as a corner offers.
PatchSets match_patches(const PatchGrid& grid, View guide, Index stride, Index radius, Index size);

/// Writes an estimate of each of a set's patches, one in each column, and returns its weight.
using SetEstimator = std::function<double(IndexView patches, Block out)>;

/// Each pixel's weighted mean over the estimates that cover it. `make_estimator` is called once for
/// each run of sets, on the thread that estimates them.
Vector blend_estimates(const PatchGrid& grid, const PatchSets& sets,
                       const std::function<SetEstimator()>& make_estimator);

}  // namespace structsparse
