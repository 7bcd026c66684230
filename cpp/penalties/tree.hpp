#pragma once

#include "penalties/block_norm.hpp"
#include "penalties/forest.hpp"
#include "penalties/penalty.hpp"

namespace structsparse {

/// Σ over nodes of c·‖w on the node and its descendants‖.
///
/// A weight of infinity excludes a subtree. A variable with no positive weight above it is free.
class Tree final : public Penalty {
 public:
  Tree(Forest forest, NormKind kind, bool nonnegative);

  /// The norm of w on each subtree, in the order in which the nodes were given.
  Vector subtree_norms(View w) const;

  Index size() const override { return ssize(forest_.owners); }
  Role role(Index variable) const override { return roles_[forest_.owners[variable]]; }
  bool is_nonnegative() const override { return nonnegative_; }

  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  void prox_columns(ConstBlock v, View steps, Block x) const override;
  double dual_norm(View u) const override { return dual_norm_above(u, 0, 0); }
  PenaltyPointer restrict_to(IndexView variables) const override;
  Conjugate conjugate(View u, double alpha, View w) const override;
  void score(View u, double alpha, View w, Span scores) const override;
  void confine(View w, Span guess) const override;

 private:
  double pull(double u) const { return nonnegative_ ? std::max(u, 0.0) : std::abs(u); }
  /// By breadth-first number.
  Vector norms(View w) const;
  /// For each node, the dual norm of its own penalised variables: squared for ℓ2.
  Vector own_pulls(View u, double unit) const;
  /// The larger of `floor` and the dual norm.
  /// The result may exceed it by `slack` times its excess over `floor`.
  double dual_norm_above(View u, double floor, double slack) const;
  void lay_out_subtrees();
  void prox_l2(View v, double step, double unit, Span x) const;
  void prox_linf(View v, double step, double unit, Span x) const;

  Forest forest_;
  NormKind kind_;
  bool nonnegative_;
  std::vector<Role> roles_;  // of the nodes
  // As in `simd::TreeLayout`. Empty if the tree is too large or too deep for that kernel.
  Indices places_, firsts_, counts_;
};

}  // namespace structsparse
