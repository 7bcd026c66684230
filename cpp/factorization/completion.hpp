#pragma once

#include "factorization/offsets.hpp"
#include "factorization/residual_probe.hpp"

namespace structsparse {

struct CompletionOptions {
  /// The duality gap allowed, as a share of the objective at M = 0.
  double tolerance = 1e-6;
  Index max_rounds = 200;
  Index max_rank = std::numeric_limits<Index>::max();
  /// Of the offsets. With 0 there is no mean and there are no offsets.
  double shrinkage = 0;
  std::uint64_t seed = 0;
};

/// Minimises ½Σ over the cells of (rating − offsets − M)² + alpha·‖M‖_tr, at one alpha after
/// another.
///
/// M is kept as a thin SVD. A round takes proximal steps on the span of its singular vectors and
/// the residual's, which set the rank, and then improves the factors at that rank.
class Completion {
 public:
  struct Summary {
    double gap;
    double allowed_gap;
    /// The gap is allowed, or the rank is at its cap and the factors have stopped improving.
    bool has_converged;
    Index rounds;
  };

  /// Refers to `ratings`.
  Completion(const Ratings& ratings, CompletionOptions options);

  /// The spectral norm of the ratings less their offsets: the least alpha that gives M = 0. With
  /// `shuffled`, that of the same values with random signs.
  double spectral_norm(bool shuffled) const;

  Summary solve(double alpha);

  Offsets offsets() const;
  /// Orthonormal.
  const Factors& left() const { return left_; }
  const Factors& right() const { return right_; }
  Vector singular_values() const;

 private:
  Index probe_size() const;
  /// M is leftᵀ·right on entry, for any factors, and its SVD afterwards.
  void step_in_subspace(double alpha);
  /// The gap if the residual's spectral norm is `norm`.
  double gap_at(double alpha, double norm) const;
  /// The gap by the probe's estimate of that norm. One that is allowed is then verified, if the
  /// matrix is small enough.
  double certify(double alpha, double allowed_gap);
  /// Multiplies both sides by the roots of the singular values.
  void balance();

  const Ratings& ratings_;
  CompletionOptions options_;
  double unit_;  // everything below is multiplied by it
  Offsets offsets_;
  Vector values_;
  Vector residual_;
  Factors left_;
  Factors right_;
  Vector singular_values_;
  ResidualProbe probe_;
  double curvature_;  // of the loss, along the last proximal step
  bool is_growing_ = true;
};

}  // namespace structsparse
