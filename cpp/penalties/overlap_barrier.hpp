#pragma once

#include "penalties/groups.hpp"

namespace structsparse {

/// The duals of the prox of Σ c_g‖d_g∘w_g‖₂, one for each membership, by an interior-point method.
/// Unlike sweeps, it is not slowed by groups on the verge of zero.
///
/// It aims for a duality gap of `gap`, which may be 0. Returns nothing if it fails, or if a step
/// would read more than `budget` entries of its matrix.
Vector find_duals_by_barrier(const Groups& groups, View v, double gap, double budget);

}  // namespace structsparse
