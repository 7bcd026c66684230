#pragma once

#include "factorization/ratings.hpp"

namespace structsparse {

/// For each row, the u that minimises ½Σ over its cells of (value − uᵀ·right[j])² + ½ridge·‖u‖².
Factors solve_rows(const Ratings& ratings, const Factors& right, double ridge);

}  // namespace structsparse
