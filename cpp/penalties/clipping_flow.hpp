#pragma once

#include "penalties/groups.hpp"

namespace structsparse {

/// The exact prox of Σ c_g‖w_g‖∞ over groups that overlap, with no member weights. `x` may be `v`.
///
/// `duals` has one entry for each membership. Any values will do as a start; at the end they are
/// what each group takes from each member.
void clip_by_flow(const Groups& groups, View v, Span duals, Span x);

}  // namespace structsparse
