#pragma once

#include "base/vector.hpp"

namespace structsparse {

enum class NormKind { l2, linf };

/// ‖d∘x‖ on one group's entries, for positive member weights d. Empty weights are all 1.
/// Callers scale their vectors, so that squares neither overflow nor vanish.
struct BlockNorm {
  NormKind kind;
  View weights = {};

  double value(View x) const;
  double dual(View u) const;
  /// In place. False if the result is zero.
  bool prox(Span x, double step) const;
  /// For ℓ∞: the level, at least 0, at which clipping d∘x removes `step` of dual norm.
  double clip_level(View x, double step) const;

 private:
  double weight(Index j) const { return weights.empty() ? 1 : weights[j]; }
};

/// The z ≥ 0 with Σ (aᵢ/(bᵢ + z))² = 1, or 0 if the sum is below 1 there. Needs b ≥ 0.
double secular_root(View a, View b);

}  // namespace structsparse
