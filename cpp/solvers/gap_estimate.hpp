#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// The duality gap on a working set, estimated from the gradient alone. It tells the inner solvers
/// when to stop, and proves nothing.
struct GapEstimate {
  const Penalty& penalty;
  double alpha;
  /// The loss, and its Hessian's diagonal, near the point.
  double loss;
  View diagonal;
  /// The places of the unpenalised variables.
  IndexView free;
  /// A penalty below this is ignored, if that gives the smaller gap.
  double negligible_penalty;
  bool has_straight_pieces;

  double operator()(View w, View descents) const;
};

}  // namespace structsparse
