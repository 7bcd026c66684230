#pragma once

#include "components/centered_matrix.hpp"
#include "components/component_rule.hpp"

namespace structsparse {

struct SynthesisOptions {
  Index count;
  /// If negative, its size is a share of the step that empties a typical starting component.
  double alpha;
  bool is_nonnegative;
  /// It ends when rounds gain less than this share of ½‖X‖².
  double tolerance;
  Index max_rounds;
  std::uint64_t seed;
};

struct Synthesis {
  /// U and V, with a column for each component.
  Matrix scores;
  Matrix components;
  double alpha;
  Index rounds;
  bool has_converged;
};

/// A local minimum of ½‖X − U·Vᵀ‖² + alpha·Σ Ω(vⱼ), with each uⱼ in the unit ball.
///
/// It starts from the principal components, rotated to be as sparse as they can, and updates the
/// columns of V and of U by turns, with momentum.
Synthesis synthesize(const CenteredMatrix& data, const ComponentRule& rule,
                     const SynthesisOptions& options);

}  // namespace structsparse
