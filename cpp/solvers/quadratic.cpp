#include "solvers/quadratic.hpp"

namespace structsparse {

double descend(Quadratic& model, const Penalty& penalty, double alpha, View goal, int halvings,
               Span w) {
  Vector direction(goal.begin(), goal.end()), trial(w.size());
  add(-1, w, direction);
  const double size = max_magnitude(direction);
  if (!(size > 0)) return 0;
  const auto [slope, curvature] = model.probe(direction);
  const double before = alpha * penalty.value(w);
  // The last steps gain less than rounding error, yet they are what closes the duality gap.
  const double rounding = 16 * kEpsilon * before;
  double best_length = 0, best_change = kInfinity;
  for (double length = 1; halvings-- >= 0; length /= 2) {
    copy(w, trial);
    add(length, direction, trial);
    const double change =
        length * (length * curvature / 2 - slope) + (alpha * penalty.value(trial) - before);
    if (best_length > 0 && !(change < best_change - rounding)) break;
    if (change <= rounding) {
      best_length = length;
      best_change = change;
    }
  }
  if (best_length == 0) return 0;
  add(best_length, direction, w);
  model.advance(best_length);
  return best_length;
}

}  // namespace structsparse
