#pragma once

#include "solvers/fista.hpp"
#include "solvers/gap_estimate.hpp"
#include "solvers/hessian.hpp"

namespace structsparse {

/// Douglas–Rachford splitting (ADMM) with Anderson extrapolation, for a penalty that has only a
/// prox.
///
/// It takes the Hessian whole, through its eigenvectors, so columns that are nearly collinear or in
/// very different units cost it a few hundred steps, where gradient steps would take millions.
class Splitting {
 public:
  explicit Splitting(const Hessian& hessian) : hessian_(hessian) {}

  /// The time to get ready, which is infinite for a Hessian that is too large.
  double setup_cost() const;
  /// Tells that the Hessian or the working set has changed.
  void forget() { bases_.clear(); }

  /// A point's image under `model` is the negative gradient there. Moves `w` only if that lowers
  /// the objective. False if the gap has stopped falling above `target`.
  bool minimize(Smooth& model, const GapEstimate& gap, double target, Span w);

 private:
  /// A diagonal block of the Hessian. It may stand for several, whose places then follow one
  /// another.
  struct Basis {
    Indices places;
    Index size;
    Matrix vectors;
    Vector values;
  };

  std::vector<Basis> find_blocks() const;
  /// x = (Hessian + weight)⁻¹·x
  void solve(Span x) const;

  const Hessian& hessian_;
  std::vector<Basis> bases_;
  double weight_ = 0;
};

}  // namespace structsparse
