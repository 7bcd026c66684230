#pragma once

#include "penalties/groups.hpp"

namespace structsparse {

/// The exact prox of Σ c_g‖w_g‖∞ over groups that overlap, with no member weights. `x` may be `v`.
///
/// `duals` has one entry for each membership. Any values will do as a start; at the end they are
/// what each group takes from each member. `labels` has one for each variable and then each group,
/// and equal ones guess at a common level. Any will do that are not negative, and they too end as
/// the best start for a similar `v`.
void clip_by_flow(const Groups& groups, View v, Span duals, std::span<Index> labels, Span x);

}  // namespace structsparse
