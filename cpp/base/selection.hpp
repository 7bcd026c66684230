#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// The k-th largest of the |xᵢ|, for 1 ≤ k ≤ size, in linear time. Entries are finite.
double kth_largest_magnitude(View x, Index k);

}  // namespace structsparse
