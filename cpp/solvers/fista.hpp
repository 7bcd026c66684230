#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// Proximal steps stop at an entry this large, before sums of squares overflow.
inline constexpr double kRunaway = 1e145;

/// A smooth convex f(w) that depends on w through an affine image, such as Xw.
class Smooth {
 public:
  virtual ~Smooth() = default;

  virtual Vector image(View w) = 0;
  /// The negative gradient at the point with this image.
  virtual void descent(View image, Span out) = 0;
  /// (∇f(to) − ∇f(from))ᵀ·step, where `from` is the point last given to `descent`.
  virtual double bend(View step, View from_image, View to_image) = 0;
  virtual bool is_solved(View w, View image) = 0;
};

/// Accelerated proximal gradient descent on f + alpha·Ω, with backtracking and adaptive restarts.
class Fista {
 public:
  /// A round is the steps between two calls of `Smooth::is_solved`.
  explicit Fista(int steps_per_round) : steps_per_round_(steps_per_round) {}

  /// Runs until `w` is solved. Returns the rounds used, counting the one that found it so.
  Index minimize(Smooth& smooth, const Penalty& penalty, double alpha, Index max_rounds, Span w);

 private:
  int steps_per_round_;
  double lipschitz_ = 0;
};

}  // namespace structsparse
