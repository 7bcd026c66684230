#pragma once

#include "factorization/pursuit_coder.hpp"

namespace structsparse {

/// Matching pursuit with one support for a set of signals. Each step takes the atom that lowers
/// their total error most. For one thread's use.
class JointPursuit {
 public:
  /// Refers to the dictionary's transpose and Gram matrix.
  JointPursuit(ConstBlock by_feature, ConstBlock gram) : by_feature_(by_feature), gram_(gram) {}

  /// The signals have no mask.
  void solve(const Signals& signals, PursuitLimits limits);

  IndexView support() const { return support_; }
  /// A row for each signal and a column for each atom of the support.
  ConstBlock weights() const { return weights_.all(); }
  View squared_errors() const { return errors_; }

 private:
  Index choose();

  ConstBlock by_feature_;
  ConstBlock gram_;
  Indices support_;
  Matrix correlations_;  // of the atoms with the residuals
  Matrix basis_;         // of the atoms with an orthonormal basis of the support
  Matrix weights_;
  Vector outside_;  // each atom's squared length outside the support's span
  Vector energies_;
  Vector errors_;
};

/// Codes each `set_size` consecutive signals jointly.
std::unique_ptr<Coder> make_joint_coder(ConstBlock dictionary, PursuitLimits limits,
                                        Index set_size);

}  // namespace structsparse
