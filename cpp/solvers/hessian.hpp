#pragma once

#include "solvers/curvature.hpp"
#include "solvers/working_set.hpp"

namespace structsparse {

/// The fixed cost of visiting one variable, in dense multiply-adds.
inline constexpr double kVisitCost = 60;

/// The loss's Hessian in a working set's variables at a frozen curvature, with the intercepts kept
/// optimal: XᵀHX − UᵀU, where column j of U is variable j's link to the intercepts.
class Hessian {
 public:
  explicit Hessian(const WorkingSet& set) : set_(set), curvature_(set.problem()) {}

  void freeze(const Curvature& curvature);
  /// Takes in the variables that the set has gained.
  void extend();
  /// Follows `WorkingSet::keep`.
  void keep(IndexView places);

  const WorkingSet& set() const { return set_; }
  const Curvature& curvature() const { return curvature_; }
  View diagonal() const { return diagonal_; }
  /// Empty without an intercept. Unless the outputs are coupled, the entry for its own output
  /// alone.
  View link(Index place) const { return View(links_).subspan(place * link_size(), link_size()); }
  Index link_size() const {
    return curvature_.has_intercept() * (curvature_.is_coupled() ? curvature_.outputs() : 1);
  }

  void entries(IndexView rows, IndexView columns, Block out) const;
  /// True if the variables belong to distinct outputs, which the loss does not couple.
  bool are_independent(IndexView places) const;
  /// out += Xᵀ·diag(h)·X on some slots of one output.
  void add_products(Index output, IndexView row_slots, IndexView column_slots, Block out) const;

 private:
  void extend_output(Index output, IndexView places);
  void subtract_links(IndexView rows, IndexView columns, Block out) const;
  void add_within_output(Index output, IndexView rows, IndexView columns, Block out) const;

  const WorkingSet& set_;
  Curvature curvature_;
  Vector own_curvature_;  // the diagonal of H, when coupled
  Vector coupling_by_row_;
  Vector diagonal_;
  Vector links_;
};

}  // namespace structsparse
