// Least squares depends on the data through the Gram matrix of [X Y] alone. So a tall problem can
// be replaced by that matrix's Cholesky factor, which is square at most and has the same objective.
#pragma once

#include "solvers/problem.hpp"

namespace structsparse {

/// Whether the problem can be compressed, and that is cheaper than `fits` fits on a working set of
/// this many variables.
bool should_compress(const Problem& problem, Index working_set_size, Index fits);

/// The problem has the same variables and no intercept: the original one's is always zero.
Problem compress(const Problem& problem);

}  // namespace structsparse
