#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// Where atoms must lie.
enum class AtomSet { ball, nonnegative_ball, nonnegative_l1_ball, anywhere };

/// Replaces x with the point of the set that is nearest in the norm Σ metric·x². An empty metric is
/// all 1.
void project(AtomSet set, View metric, Span x);

}  // namespace structsparse
