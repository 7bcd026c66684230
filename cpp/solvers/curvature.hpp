#pragma once

#include "base/cholesky.hpp"
#include "solvers/problem.hpp"

namespace structsparse {

/// The loss's Hessian H in the predictors, at one point: diag(h) − ccᵀ within each row.
///
/// With E the columns of ones that the intercepts multiply, B = EᵀHE is their Hessian. Quadratic
/// models keep the intercepts optimal, so they see H − HE·B⁻¹·EᵀH.
class Curvature {
 public:
  explicit Curvature(const Problem& problem);

  void assign(View h);

  Index rows() const { return rows_; }
  Index outputs() const { return outputs_; }
  bool has_intercept() const { return has_intercept_; }
  bool is_coupled() const { return is_coupled_; }
  View values() const { return h_; }
  View of(Index output) const { return values().subspan(output * rows_, rows_); }
  /// c for one output, when coupled.
  View coupling(Index output) const { return View(coupling_).subspan(output * rows_, rows_); }
  /// The common value of h, or 0 if there is none.
  double uniform() const { return uniform_; }

  /// out = H·change
  void multiply(View change, Span out) const;
  /// Takes the intercepts' Newton step, which it returns, out of a residual: then Eᵀresidual = 0.
  Vector center(Span residual) const;
  /// x = L⁻¹x, for B = LLᵀ.
  void whiten(Span x) const { intercept_factor_.solve_forward(x); }

 private:
  Index rows_;
  Index outputs_;
  bool has_intercept_;
  bool is_coupled_;
  double uniform_ = 0;
  double total_ = 0;
  Vector h_;
  Vector coupling_;
  Cholesky intercept_factor_;
};

}  // namespace structsparse
