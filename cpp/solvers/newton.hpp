#pragma once

#include "base/cholesky.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// Newton steps on the support, by a Cholesky factor that is kept from step to step.
///
/// A step minimises the penalised model among the points with the current signs, dropping the
/// variables that reach zero on the way.
class Newton {
 public:
  /// Rank-one terms of the penalty's Hessian that are applied beside the factor. With more, the
  /// factor must hold them, and is made anew for each step.
  static constexpr Index kMaxSeparateTerms = 2;

  /// Lowers model + alpha·Ω. True if `w` is now optimal on its support, as far as the step can
  /// tell.
  bool step(Quadratic& model, const Penalty& penalty, double alpha, Span w);

  /// The time spent on the factor so far, in dense multiply-adds.
  double work() const { return work_; }

  /// Tells that the model's Hessian has changed.
  void forget() { truncate(0); }
  /// Follows `WorkingSet::keep`, for a set that had `size` variables.
  void keep(IndexView places, Index size);

 private:
  void truncate(Index size);
  void remove(Index position);
  /// Makes the factor's members the support. False if it keeps a ridge that is slightly off.
  bool update_factor(Quadratic& model, double alpha, View w);
  void remove_all(const Indices& positions);
  void append(Quadratic& model, double alpha, IndexView variables);
  /// x = Hessian⁻¹·x, in the order of the members.
  void solve(double alpha, Span x) const;
  /// Hessian·x on the members, for an x that is `values` at `positions` and zero elsewhere.
  Vector multiply(Quadratic& model, double alpha, IndexView positions, View values) const;
  double minimize_keeping_signs(Quadratic& model, double alpha, bool is_bold, Span goal);

  Cholesky factor_;
  double work_ = 0;
  // Each bold step that fails is followed by twice as many careful ones as the last.
  Index caution_ = 1;
  Index careful_steps_ = 0;
  Indices members_;
  Vector ridges_;  // the penalty's share of each member's diagonal entry
  bool factor_has_terms_ = false;
  Expansion expansion_;
  Indices place_in_expansion_;
};

}  // namespace structsparse
