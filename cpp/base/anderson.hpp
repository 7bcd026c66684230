#pragma once

#include "base/matrix.hpp"

namespace structsparse {

/// Anderson extrapolation of a fixed-point iteration from its last few steps.
class Anderson {
 public:
  explicit Anderson(Index memory);

  Index size() const { return ssize(kept_); }
  void clear() { kept_.clear(); }
  /// Records a step, in place of the oldest if the memory is full. `metric` holds each variable's
  /// curvature, which makes lengths free of units, or is empty. It is read in the first step alone.
  void record(View from, View to, View metric = {});
  /// The length of the last step.
  double last_length() const { return std::sqrt(products_(kept_.back(), kept_.back())); }
  /// The affine combination of the steps' ends whose combined step is shortest, if there is one.
  bool extrapolate(Span guess);

 private:
  Index memory_;
  Indices kept_;  // the columns in use, oldest first
  Matrix steps_;
  Matrix ends_;
  Matrix products_;  // of the steps with one another
  Matrix factor_;
  Vector roots_;  // of the metric
  Vector shares_;
  std::vector<const void*> lines_;
};

}  // namespace structsparse
