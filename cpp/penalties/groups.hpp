#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// Weighted groups of variables, which may overlap.
struct Groups {
  /// Group g holds members[starts[g]], …, members[starts[g + 1] − 1].
  Indices starts{0};
  Indices members;
  Vector weights;
  /// Empty, or one for each entry of `members`.
  Vector member_weights;
  /// Members are penalised. Each other variable is free or excluded.
  std::vector<Role> roles;

  Index count() const { return ssize(weights); }
  Index variables() const { return ssize(roles); }
  Index size_of(Index g) const { return starts[g + 1] - starts[g]; }
  IndexView of(Index g) const { return IndexView(members).subspan(starts[g], size_of(g)); }
  double member_weight(Index e) const { return member_weights.empty() ? 1 : member_weights[e]; }
  View member_weights_of(Index g) const {
    return member_weights.empty() ? View() : View(member_weights).subspan(starts[g], size_of(g));
  }

  /// scale·x on the group's members, held in `room`.
  Span gather(Index g, View x, double scale, Vector& room) const {
    room.resize(size_of(g));
    for (Index i = 0; i < ssize(room); ++i) room[i] = scale * x[members[starts[g] + i]];
    return room;
  }

  /// Rejects arrays that do not fit together, and weights that are not finite and non-negative.
  void validate() const;
  /// The groups' parts among the listed variables, which are renumbered. Empty parts are left out,
  /// and the others come in the order of their variables, which is that of their columns in memory.
  Groups restrict_to(IndexView variables) const;
  /// Whether an excluded variable is not zero.
  bool is_outside_domain(View w) const;
  /// x = v on the free variables, and 0 on the excluded ones.
  void prox_outside(View v, Span x) const;
};

}  // namespace structsparse
