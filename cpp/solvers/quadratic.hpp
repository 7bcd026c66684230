#pragma once

#include "penalties/penalty.hpp"
#include "solvers/rays.hpp"

namespace structsparse {

/// The loss's quadratic model on a working set, seen from a current point.
class Quadratic : public Coordinates {
 public:
  /// At `length` along a direction, the model has changed by −length·slope + ½·length²·curvature.
  struct Probe {
    double slope;
    double curvature;
  };

  /// The negative gradient in every variable.
  virtual void descents(Span out) = 0;
  /// Looks along a direction, and remembers it for the next two functions.
  virtual Probe probe(View direction) = 0;
  /// The listed entries of Hessian·direction.
  virtual void curvature_along(IndexView variables, Span out) = 0;
  /// Moves the current point along the direction.
  virtual void advance(double length) = 0;

  /// The time to look along `count` rays on a support of `size` variables and to factor the result,
  /// in sweeps. Where it is infinite, the next two functions do nothing.
  virtual double cost_of_rays(Index /*count*/, Index /*size*/) const { return kInfinity; }
  /// The lower triangle of the Hessian, and the negative gradient, in the rays' lengths.
  virtual void look_along(const Rays&, Block /*hessian*/, Span /*descents*/) {}
  /// Moves along the rays that were last looked along.
  virtual void move_along(const Rays&, View /*lengths*/) {}
};

/// Moves `w` and the model's point towards `goal`, halving the way at most `halvings` times, as far
/// as lowers model + alpha·Ω most. Returns the share of the way taken, which may be 0.
double descend(Quadratic& model, const Penalty& penalty, double alpha, View goal, int halvings,
               Span w);

}  // namespace structsparse
