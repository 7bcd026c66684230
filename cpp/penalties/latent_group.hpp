#pragma once

#include "penalties/groups.hpp"

namespace structsparse {

/// min Σ c_g‖v_g‖₂ over the ways to write w = Σ v_g with each v_g inside its group. Weights are
/// positive.
///
/// Solvers do not use this class. They fit the v_g themselves, under a `Group` penalty on variables
/// that share X's columns.
class LatentGroup {
 public:
  explicit LatentGroup(Groups groups) : groups_(std::move(groups)) {}

  Index size() const { return groups_.variables(); }
  Role role(Index variable) const { return groups_.roles[variable]; }
  bool is_nonnegative() const { return false; }

  double value(View w) const;
  void prox(View v, double step, Span x) const;
  double dual_norm(View u) const;
  /// The v_g, one after another. Rejects a w that is not zero on an excluded variable.
  Vector decompose(View w) const;

 private:
  Groups groups_;
};

}  // namespace structsparse
