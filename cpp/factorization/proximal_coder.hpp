#pragma once

#include "factorization/coder.hpp"
#include "penalties/penalty.hpp"

namespace structsparse {

/// Minimise ½‖mask∘(x − Da)‖² + alpha·Ω(a), to a duality gap of `tolerance`·½‖mask∘x‖².
struct CodingProblem {
  PenaltyPointer penalty;
  double alpha = 0;
  double tolerance = 1e-6;
  /// Ω takes the codes of this many consecutive signals, one after another.
  Index set_size = 1;
};

/// Any penalty, by FISTA on many signals at once, so that their gradients are matrix products.
/// Each has its own step length, momentum and end.
class ProximalCoder final : public Coder {
 public:
  /// Refers to the dictionary. Without `uses_gram`, signals may have masks.
  ProximalCoder(ConstBlock dictionary, CodingProblem problem, bool uses_gram);

  Codes encode_chunk(const Signals& signals) const override;

 private:
  class Batch;

  Index set_size() const override { return problem_.set_size; }

  ConstBlock dictionary_;
  CodingProblem problem_;
  Matrix by_feature_;
  Matrix gram_;
  Vector diagonal_;
  Indices free_;
};

}  // namespace structsparse
