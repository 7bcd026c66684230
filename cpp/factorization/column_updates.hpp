// Minimising ½‖X − D·A‖² over the columns of D, one after another, for fixed codes A.
#pragma once

#include <functional>

#include "factorization/atom_set.hpp"
#include "factorization/signals.hpp"

namespace structsparse {

/// Replaces column j's unconstrained optimum with its real one. The loss is
/// ½·curvature·‖column − that optimum‖².
using ColumnRule = std::function<void(Index j, double curvature, Span column)>;

/// One sweep, given gram = A·Aᵀ and products = X·Aᵀ. Columns that no code uses stay as they are.
void update_columns(ConstBlock gram, ConstBlock products, const ColumnRule& rule, Block columns);

/// Multiplies those two statistics by `decay`, and adds the signals', which have no mask.
void accumulate(const Signals& signals, const Codes& codes, double decay, Block gram,
                Block products);

/// One sweep for signals with masks, whose exact statistics would take a Gram matrix for each
/// feature. Past signals are remembered by its diagonal: as the loss Σ ½curvatures·D² − pulls·D,
/// which is first multiplied by `decay`.
void update_masked_atoms(const Signals& signals, const Codes& codes, AtomSet set, double decay,
                         Block curvatures, Block pulls, Block atoms);

}  // namespace structsparse
