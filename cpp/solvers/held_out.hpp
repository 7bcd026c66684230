#pragma once

#include "solvers/working_set.hpp"

namespace structsparse {

/// The loss of fitted points on other rows. Reads only the columns that the points use.
class HeldOut {
 public:
  /// The rows are those with weight. The spec's intercept and standardisation are ignored.
  explicit HeldOut(ProblemSpec spec) : problem_(raw_problem(std::move(spec))), set_(problem_) {}

  const Problem& problem() const { return problem_; }

  /// The points are in the user's units.
  Vector losses(std::span<const Point> points);

 private:
  static Problem raw_problem(ProblemSpec spec);

  Problem problem_;
  WorkingSet set_;
};

}  // namespace structsparse
