#pragma once

#include "solvers/problem.hpp"

namespace structsparse {

/// Some of a problem's variables, with their columns at hand. Places count from 0 in the order of
/// arrival. Variables on one feature share its column.
class WorkingSet {
 public:
  explicit WorkingSet(const Problem& problem);

  const Problem& problem() const { return problem_; }
  Index size() const { return ssize(variables_); }
  IndexView variables() const { return variables_; }
  /// −1 for a variable outside the set.
  Index place_of(Index variable) const { return place_of_.empty() ? -1 : place_of_[variable]; }
  Index slot(Index place) const { return slots_[place]; }
  Index output(Index place) const { return outputs_[place]; }
  const Columns& columns() const { return *columns_; }
  /// The time to read every variable's column once.
  double cost() const { return cost_; }

  /// The point's values by place, without those outside the set.
  Vector spread(const Point& point) const;

  /// Adds those of the distinct `variables` that the set lacks. False if there are none.
  bool add(IndexView variables);
  /// Keeps the listed places, which are in increasing order, and renumbers them.
  void keep(IndexView places);

  /// out = Xw
  void multiply(View w, Span out) const;
  /// out = Xᵀresidual
  void correlate(View residual, Span out) const;
  /// The same for the listed places.
  void correlate(IndexView places, View residual, Span out) const;

 private:
  void index();

  const Problem& problem_;
  std::unique_ptr<Columns> columns_;
  Indices variables_;
  Indices features_;  // of each slot
  Indices place_of_;
  Indices slot_of_;  // each feature's
  Indices slots_;
  Indices outputs_;
  std::vector<Indices> places_by_output_;
  double cost_ = 0;
};

}  // namespace structsparse
