#pragma once

#include "base/anderson.hpp"
#include "solvers/gap_estimate.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// Proximal gradient steps on a penalised model, with Anderson extrapolation of the prox's
/// argument.
///
/// A step is as long as the mean curvature allows, and not the largest. That alone would diverge,
/// but it clusters the iteration's eigenvalues near zero, and extrapolation removes the few others.
/// It takes two to six times fewer steps than FISTA, without FISTA's guarantee, so the best point
/// is kept.
class LongSteps {
 public:
  /// The model stands at `w`, and stays there until `finish`.
  LongSteps(Quadratic& model, const GapEstimate& gap, double target, View w);

  /// False if the steps have run away.
  bool advance();
  bool is_solved() const { return found_ <= target_; }
  /// The last step's point, and its distance from a fixed point.
  View point() const { return x_; }
  double distance() const { return distance_; }
  /// Writes the best point and the negative gradient there. Unless it is solved, the model moves.
  void finish(Span w, Vector& descents);

 private:
  /// Finds the gap of the last point, and keeps it if it is the best.
  void look();
  /// Starts again from the best point, with shorter steps.
  void shorten();

  Quadratic& model_;
  const GapEstimate& gap_;
  double target_;
  double length_;
  Indices all_;
  Anderson anderson_;
  Vector start_, start_descents_;
  Vector x_, descents_;
  Vector best_, best_descents_;
  double best_objective_ = kInfinity;
  Vector argument_, next_argument_;
  double distance_ = kInfinity;
  double least_distance_ = kInfinity;
  int steps_astray_ = 0;
  // At the last look.
  double found_ = kInfinity;
  double distance_seen_ = kInfinity;
  int steps_unseen_ = 0;
};

}  // namespace structsparse
