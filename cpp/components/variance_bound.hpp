#pragma once

#include "components/covariance.hpp"

namespace structsparse {

/// A bound on xᵀCx for the unit x with at most `count` non-zeros: the least of those by the trace
/// and, if C is stored, by Gershgorin's discs and some simple duals of the relaxation.
double bound_variance(const Covariance& covariance, Index count);

}  // namespace structsparse
