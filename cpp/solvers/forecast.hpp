#pragma once

#include "solvers/working_set.hpp"

namespace structsparse {

/// Guesses which variables the next alphas will need, from the trend in their scores.
class Forecast {
 public:
  /// A change to the working set.
  struct Plan {
    /// The places to keep, or all of them.
    Indices kept;
    Indices added;
    /// More variables want in than were let in.
    bool is_partial = false;
    /// The set would outgrow its capacity unless it shrinks.
    bool is_cramped = false;
  };

  /// Where a miss is dear, each plan adds the best `spares` variables besides, however unlikely.
  Forecast(int degree, Index spares) : degree_(degree), spares_(spares) {}

  /// Takes the scores at the furthest point reached.
  void observe(double alpha, Vector scores);
  /// Takes the scores at a point that failed its certificate, for the next plan only.
  void observe_failure(View scores);
  /// Widens or narrows the safety margin, after a round did or did not miss a variable.
  void learn(bool missed);

  /// The variables outside the set that are expected to enter by this alpha.
  Index count_entering(const WorkingSet& set, double alpha);
  /// Adds at most about `limit` variables, and keeps those at the places where `w` is not zero.
  Plan plan(const WorkingSet& set, View w, double alpha, Index limit);

 private:
  struct Observation {
    double alpha = 0;
    Vector scores;
  };

  /// The least score that leaves room for all the variables that reach it.
  double cut_to_fit(const WorkingSet& set, View w, Index entering) const;

  int degree_;
  Index spares_;
  Observation latest_;
  Observation earlier_;
  Vector failures_;
  Vector expected_;  // with the set's own variables moved to `expected_inside_`
  Vector expected_inside_;
  double margin_ = 1.5;
};

}  // namespace structsparse
