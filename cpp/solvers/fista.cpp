#include "solvers/fista.hpp"

#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// Curvature along the iterates falls far below its worst case, so each step tries a longer stride.
constexpr double kRelaxation = 0.95;

/// ahead = now + momentum·(now − before)
void look_ahead(View now, View before, double momentum, Span ahead) {
  for (Index i = 0; i < ssize(now); ++i) ahead[i] = now[i] + momentum * (now[i] - before[i]);
}

/// The curvature along the gradient, from a step short enough to stay where f is finite.
double first_lipschitz(Smooth& smooth, View w, View image, View descent) {
  const double size = euclidean_norm(descent);
  for (double length = 1; size > 0 && length > 1e-200; length *= 1e-3) {
    Vector step(descent.begin(), descent.end()), moved(w.begin(), w.end());
    scale(length / size, step);
    add(1, step, moved);
    const double lipschitz = smooth.bend(step, image, smooth.image(moved)) / square(length);
    if (lipschitz * length <= 10 * size) return lipschitz > 0 ? lipschitz : size / length;
  }
  return 1;
}

}  // namespace

Index Fista::minimize(Smooth& smooth, const Penalty& penalty, double alpha, Index max_rounds,
                      Span w) {
  Vector image = smooth.image(w), ahead(w.begin(), w.end()), ahead_image = image;
  Vector descent(w.size()), next(w.size()), step(w.size()), next_image;
  double theta = 1;
  for (Index round = 1; round <= max_rounds; ++round) {
    if (smooth.is_solved(w, image)) return round;
    for (int count = 0; count < steps_per_round_; ++count) {
      smooth.descent(ahead_image, descent);
      if (lipschitz_ == 0) lipschitz_ = first_lipschitz(smooth, ahead, ahead_image, descent);
      lipschitz_ *= kRelaxation;
      for (int attempt = 0; attempt < 200; ++attempt) {
        poll_interrupt();
        next = ahead;
        add(1 / lipschitz_, descent, next);
        // Rounding can leave a singular model unbounded below.
        if (!(max_magnitude(next) < kRunaway)) return round;
        penalty.prox(next, alpha / lipschitz_, next);
        std::ranges::transform(next, ahead, step.begin(), std::minus());
        next_image = smooth.image(next);
        const double length = dot(step, step), bend = smooth.bend(step, ahead_image, next_image);
        if (length == 0) lipschitz_ /= kRelaxation;
        if (bend <= lipschitz_ * length || length <= square(kEpsilon) * dot(next, next)) break;
        lipschitz_ = std::clamp(bend < kInfinity ? bend / length : kInfinity, 1.5 * lipschitz_,
                                16 * lipschitz_);
      }
      // Restart when the momentum points against the last step.
      double agreement = 0;
      for (Index j = 0; j < ssize(w); ++j) agreement += step[j] * (next[j] - w[j]);
      if (agreement < 0) theta = 1;
      const double next_theta = (1 + std::sqrt(1 + 4 * square(theta))) / 2;
      look_ahead(next, w, (theta - 1) / next_theta, ahead);
      look_ahead(next_image, image, (theta - 1) / next_theta, ahead_image);
      theta = next_theta;
      copy(next, w);
      std::swap(image, next_image);
    }
  }
  return max_rounds;
}

}  // namespace structsparse
