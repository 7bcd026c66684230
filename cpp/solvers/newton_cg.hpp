#pragma once

#include "solvers/quadratic.hpp"

namespace structsparse {

/// A Newton step on the support by at most `iterations` of preconditioned conjugate gradients, for
/// supports too large to factor. Lowers model + alpha·Ω, or leaves `w` as it is.
void newton_cg_step(Quadratic& model, const Penalty& penalty, double alpha, int iterations, Span w);

}  // namespace structsparse
