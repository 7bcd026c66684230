#pragma once

#include "penalties/block_norm.hpp"
#include "penalties/groups.hpp"

namespace structsparse {

/// Σ over disjoint groups of (1 − ρ)·c_g‖w_g‖ + ρ‖w_g‖₁. A weight may be 0 only if ρ is not.
class Group final : public Penalty {
 public:
  Group(Groups groups, NormKind kind, double l1_ratio);

  Index size() const override { return groups_.variables(); }
  Role role(Index variable) const override { return groups_.roles[variable]; }

  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  double dual_norm(View u) const override;
  PenaltyPointer restrict_to(IndexView variables) const override;
  void score(View u, double alpha, View w, Span scores) const override;
  std::unique_ptr<Sweeper> make_sweeper() const override;
  bool expand(View w, Expansion& expansion) const override;
  void confine(View w, Span guess) const override;

 private:
  class Updates;

  double strength(Index g) const { return (1 - l1_) * groups_.weights[g]; }
  /// In place, on one group's entries. False if the result is zero.
  bool prox_block(Index g, Span x, double step) const;
  /// The larger of `floor` and the dual norm of one group's entries.
  double dual_block(Index g, View u, double floor) const;

  Groups groups_;
  BlockNorm norm_;
  double l1_;
};

}  // namespace structsparse
