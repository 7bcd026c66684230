// The entries of largest magnitude. Of ties, the first count as larger.
#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// The positions of the `count` largest, or of all, in increasing order.
Indices largest_positions(View x, Index count);

/// Zeroes all but the `count` largest.
void keep_largest(Index count, Span x);

}  // namespace structsparse
