#pragma once

#include "base/matrix.hpp"

namespace structsparse {

/// A convex quadratic function seen from a current point, as block updates need it.
class Coordinates {
 public:
  virtual ~Coordinates() = default;

  /// The Hessian's diagonal.
  virtual View diagonal() const = 0;
  /// The negative gradient in one variable.
  virtual double descent(Index variable) = 0;
  /// Moves the current point.
  virtual void move(Index variable, double step) = 0;
  /// The same two for several variables.
  virtual void descents_of(IndexView variables, Span out) {
    for (Index i = 0; i < ssize(variables); ++i) out[i] = descent(variables[i]);
  }
  virtual void move_all(IndexView variables, View steps) {
    for (Index i = 0; i < ssize(variables); ++i) {
      if (steps[i] != 0) move(variables[i], steps[i]);
    }
  }
  /// True if the Hessian is known to be diagonal on these variables.
  virtual bool are_independent(IndexView variables) { return variables.size() == 1; }
  /// The Hessian's entries in the listed rows and columns.
  virtual void entries(IndexView rows, IndexView columns, Block out) = 0;
};

}  // namespace structsparse
