#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// A second-order step between sweeps, for a penalty whose expansion is a sum over blocks.
class Corrector {
 public:
  virtual ~Corrector() = default;

  /// The sweeps that should pass before a step, after `steps` of them on one model. May be
  /// infinite.
  virtual double interval(const Expansion& expansion, int steps) = 0;
  /// Lowers model + alpha·Ω, moving `w` and the model's point together.
  virtual void correct(const Penalty& penalty, const Expansion& expansion, double alpha,
                       Span w) = 0;
};

}  // namespace structsparse
