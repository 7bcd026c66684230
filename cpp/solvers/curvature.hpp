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

  const Runs& runs() const { return runs_; }
  /// Of each output, when coupled.
  Index rows() const { return rows_; }
  Index outputs() const { return runs_.count(); }
  bool has_intercept() const { return has_intercept_; }
  bool is_coupled() const { return is_coupled_; }
  View values() const { return h_; }
  View of(Index output) const { return runs_.of(output, h_); }
  /// c for one output, when coupled.
  View coupling(Index output) const { return View(coupling_).subspan(output * rows_, rows_); }
  /// √Σh over the outputs in each row, when coupled: h = c·root.
  View roots() const { return roots_; }
  /// The common value of an output's h, or 0 if there is none.
  double uniform(Index output) const { return uniform_[output]; }

  /// out = H·change
  void multiply(View change, Span out) const;
  /// Takes the intercepts' Newton step, which it returns, out of a residual: then Eᵀresidual = 0.
  Vector center(Span residual) const;
  /// x = L⁻¹x, for B = LLᵀ. Unless coupled, B is diagonal and x holds that output's entry alone.
  void whiten(Index output, Span x) const {
    is_coupled_ ? intercept_factor_.solve_forward(x) : scale(std::sqrt(inverse_totals_[output]), x);
  }

 private:
  const Runs& runs_;
  Index rows_;
  bool has_intercept_;
  bool is_coupled_;
  Vector uniform_;
  Vector inverse_totals_;
  Vector h_;
  Vector coupling_;
  Vector roots_;
  Cholesky intercept_factor_;
};

}  // namespace structsparse
