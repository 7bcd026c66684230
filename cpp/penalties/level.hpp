// The one equation behind the k-support norm and its proximal operators.
//
// For c ≥ 0, the level μ of a vector v solves Σ clip(|vᵢ|/μ − c, 0, 1) = k. It splits the entries
// into a head above (1 + c)μ, a tail above cμ, and the rest. With c = 0 this is the split that
// defines the norm; with c > 0, that of the prox of (c/2)N². The level is 0, or any other solution,
// when at most k entries are non-zero.
#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// The magnitudes in the tail at this level.
inline simd::Window tail_window(double level, double c) { return {c * level, (1 + c) * level}; }

/// In linear time. NaN if an entry is not finite, or if their sum overflows.
double find_level(View v, double k, double c);

/// The same by sorting: Proposition 2.1 of Argyriou, Foygel and Srebro for c = 0, and for c > 0 the
/// O(dk) search of their Algorithm 1. Needs k < d.
double search_level(View v, Index k, double c);

}  // namespace structsparse
