// Reading the numbers that the vector kernels do not: integers, half precision, swapped bytes.
#pragma once

#include "simd/kernels.hpp"

namespace structsparse {

/// Converts `count` elements that lie `step` bytes apart, aligned or not.
using ElementReader = void (*)(const char* start, Index step, Index count, double* out);

/// `kind` is 'b' (boolean), 'i', 'u' or 'f'. Null if there is no such element.
ElementReader find_reader(char kind, Index bytes, bool is_swapped);

}  // namespace structsparse
