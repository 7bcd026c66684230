#pragma once

#include "factorization/proximal_coder.hpp"

namespace structsparse {

/// When matching pursuit ends: at whichever comes first.
struct PursuitLimits {
  Index max_count;
  /// For each observed entry.
  double mean_squared_error;
};

/// The lasso, the elastic net and matching pursuit, exactly, by an active set for each signal.
class PursuitCoder final : public Coder {
 public:
  /// These refer to the dictionary. Without `uses_gram`, signals may have masks.
  PursuitCoder(ConstBlock dictionary, PursuitLimits limits, bool uses_gram);
  /// The penalty is an `ElasticNet`.
  PursuitCoder(ConstBlock dictionary, CodingProblem problem, bool uses_gram);

  static bool can_solve(const CodingProblem& problem);

  Codes encode_chunk(const Signals& signals) const override;

 private:
  PursuitCoder(ConstBlock dictionary, bool uses_gram);
  /// The inverse length of each atom's observed part.
  void find_boosts(View mask, Span out) const;

  ConstBlock dictionary_;
  CodingProblem problem_;
  double mean_squared_error_ = 0;
  simd::PursuitRule rule_{};
  Vector inverse_norms_;
  Vector atoms_;
  Matrix by_feature_;
  Buffer gram_;
  Buffer lines_;
  Vector thresholds_;
  Vector ridges_;
  Matrix squares_;  // of `by_feature_`, for matching pursuit with masks
};

}  // namespace structsparse
