#pragma once

#include "solvers/problem.hpp"

namespace structsparse {

/// A square matrix of this side takes 200 MB.
inline constexpr Index kMaxMatrixSide = 5000;

enum class Precision { exact, rough };

/// Some of a problem's variables, with their columns at hand. Places count from 0 in the order of
/// arrival. Variables on one feature of one design share its column.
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
  const Columns& columns(Index output) const { return *shelf(output).columns; }
  const ColumnProducts& products(Index output, Precision precision) const {
    return precision == Precision::rough ? columns(output).rough() : columns(output);
  }
  /// The feature in each of the output's slots.
  IndexView features(Index output) const { return shelf(output).features; }
  /// The time to read every variable's column once.
  double cost() const { return cost_; }
  /// The columns stay with the processes that hold X. Once so, always so.
  bool is_remote() const { return columns(0).is_remote(); }

  /// About how many variables the set can take, if it needs `least`, and still keep its columns
  /// where they best lie.
  Index capacity(Index least) const;

  /// The point's values by place, without those outside the set.
  Vector spread(const Point& point) const;

  /// Adds those of the distinct `variables` that the set lacks. False if there are none.
  bool add(IndexView variables);
  /// Keeps the listed places, which are in increasing order, and renumbers them.
  void keep(IndexView places);

  /// out = Xw
  void multiply(View w, Span out, Precision precision = Precision::exact) const;
  /// out = Xᵀresidual
  void correlate(View residual, Span out, Precision precision = Precision::exact) const;
  /// The same for the listed places.
  void correlate(IndexView places, View residual, Span out,
                 Precision precision = Precision::exact) const;

 private:
  /// The columns of one design.
  struct Shelf {
    std::unique_ptr<Columns> columns;
    Indices features;
    Indices slot_of;  // each feature's
  };

  const Shelf& shelf(Index output) const { return shelves_[problem_.design_of(output)]; }
  /// Whether one matrix product with all the columns is the quickest way to serve `count` places.
  bool serves_at_once(Index count) const;
  double gathered_bytes() const;
  /// Whether the columns have outgrown what may be gathered from a remote matrix.
  bool must_leave_columns() const;
  void index();

  const Problem& problem_;
  std::vector<Shelf> shelves_;
  Indices variables_;
  Indices place_of_;
  Indices slots_;
  Indices outputs_;
  Indices features_;
  std::vector<Indices> places_by_output_;
  double cost_ = 0;
};

}  // namespace structsparse
