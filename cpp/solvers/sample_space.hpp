#pragma once

#include "solvers/gap_estimate.hpp"
#include "solvers/sample_system.hpp"

namespace structsparse {

/// Minimises the penalised model of one output when its support is larger than the number of rows.
///
/// Each proximal-point step, of length σ from a centre, is solved in its dual: a residual θ gives
/// x = prox(centre + σXᵀθ), and semismooth Newton steps make θ the residual of x.
///
/// `first_length` is σ·alpha·ridge for the first step, and is tuned for the next call.
/// The model has the centred residual `residual` at `anchor`. False if `target` was not reached.
bool minimize_in_sample_space(const Hessian& hessian, SampleSystem& system, const GapEstimate& gap,
                              double target, View anchor, View residual, Precision precision,
                              double& first_length, Span w);

}  // namespace structsparse
