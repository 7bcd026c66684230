#pragma once

#include "penalties/groups.hpp"

namespace structsparse {

/// Minimises Σ vⱼ²/(offset + Λⱼ) + Σ λ_g·c_g² over λ ≥ 0, where Λⱼ sums the λ of j's groups. An
/// offset of 0 gives the latent norm, with v_g = λ_g·v/Λ; the step gives its prox. `v` is of a
/// moderate scale.
Vector find_latent_multipliers(const Groups& groups, View v, double offset);

/// For each variable, the sum of its groups' numbers.
Vector sum_over_groups(const Groups& groups, View numbers);

}  // namespace structsparse
