#pragma once

#include "designs/design.hpp"
#include "losses/loss.hpp"
#include "penalties/penalty.hpp"

namespace structsparse {

/// Minimise loss(offset + Xw + b) + alpha·Ω(w) over w, and over b if there is an intercept.
///
/// The variables are one run of `width()` for each of the loss's outputs.
struct Problem {
  /// One for all the outputs, or one for each if they have rows of their own.
  std::vector<std::shared_ptr<const Design>> designs;
  std::shared_ptr<const Loss> loss;
  PenaltyPointer penalty;
  bool has_intercept = false;
  /// Empty, or one number for each of the loss's entries.
  Vector offset;
  /// Taken out of the targets beforehand, and owed to the intercepts.
  Vector target_centers;
  /// The column that each variable of a run multiplies. Empty if it is their position.
  Indices features;

  Index design_of(Index output) const { return designs.size() > 1 ? output : 0; }
  const Design& design(Index output = 0) const { return *designs[design_of(output)]; }
  const Runs& runs() const { return loss->runs(); }
  /// Of one output, on average.
  Index rows() const { return loss->size() / outputs(); }
  Index outputs() const { return loss->outputs(); }
  Index width() const { return features.empty() ? design().columns() : ssize(features); }
  Index variables() const { return outputs() * width(); }
  /// So small that no shortcut is worth its loss of precision.
  bool is_tiny() const { return variables() <= 128 && rows() * variables() <= 10000; }
  Index output_of(Index variable) const { return variable / width(); }
  Index feature_of(Index variable) const {
    return features.empty() ? variable % width() : features[variable % width()];
  }

  /// The variables that the penalty leaves free. At alpha = 0, all that it does not exclude.
  Indices free_variables(double alpha) const;

  /// For residuals laid end to end, the correlation of each with each variable, in one pass.
  void correlate(View residuals, Span out) const;
  /// predictor += Xw
  void add_product(View w, Span predictor) const;
};

/// A problem as a user states it. `weights` has an entry for each stored row. `targets` and
/// `offset` have a run for each output: of all the stored rows, or else of those in its run of
/// `own_rows`.
struct ProblemSpec {
  std::shared_ptr<const Storage> storage;
  View targets;
  View weights;
  View offset;
  std::string loss = "squared";
  double delta = 1;
  PenaltyPointer penalty;
  Indices features;
  bool has_intercept = true;
  bool standardize = false;
  Runs own_runs;
  /// Increasing within each run.
  IndexView own_rows;
};

Problem make_problem(const ProblemSpec& spec);

/// A point of a problem. Variables that are not listed are zero.
struct Point {
  Indices variables;
  Vector values;
  Vector intercepts;
};

/// The non-zero entries of `values`, which belong to `variables`.
Point make_point(IndexView variables, View values, View intercepts);

/// The same model in the units of the stored matrix and targets, with its variables in order.
Point to_user_units(const Problem& problem, const Point& point);
Point from_user_units(const Problem& problem, Point point);

}  // namespace structsparse
