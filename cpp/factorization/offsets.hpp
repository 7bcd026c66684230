#pragma once

#include "factorization/ratings.hpp"

namespace structsparse {

/// The baseline mean + rows[i] + columns[j].
struct Offsets {
  double mean = 0;
  Vector rows;
  Vector columns;
};

/// The mean of the ratings, and the a and b that minimise
/// Σ (rating − mean − aᵢ − bⱼ)² + shrinkage·(‖a‖² + ‖b‖²). Takes that baseline out of `values`.
Offsets remove_offsets(const Ratings& ratings, double shrinkage, Span values);

}  // namespace structsparse
