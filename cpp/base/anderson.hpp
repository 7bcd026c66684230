#pragma once

#include <deque>

#include "base/vector.hpp"

namespace structsparse {

/// Anderson extrapolation of a fixed-point iteration from its last few steps.
class Anderson {
 public:
  explicit Anderson(Index memory) : memory_(memory) {}

  Index size() const { return ssize(ends_); }
  void clear();
  /// Records a step. `metric` holds each variable's curvature, which makes lengths free of units.
  void record(View from, View to, View metric);
  /// The affine combination of the steps' ends whose combined step is shortest, if there is one.
  bool extrapolate(Span guess) const;

 private:
  Index memory_;
  std::deque<Vector> steps_;
  std::deque<Vector> ends_;
};

}  // namespace structsparse
