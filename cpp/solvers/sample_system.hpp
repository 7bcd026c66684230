#pragma once

#include "solvers/hessian.hpp"

namespace structsparse {

/// The n × n matrix H⁻¹ + σ·X·J·Xᵀ of one output, where J = (I + σ·alpha·∇²Ω)⁻¹ on a support and 0
/// elsewhere: the Jacobian of the penalty's prox.
///
/// J is a diagonal less a few rank-one terms. The diagonal's part is factored, and the factor
/// follows small changes of the support by rank-one updates.
class SampleSystem {
 public:
  explicit SampleSystem(const Hessian& hessian) : hessian_(hessian), set_(hessian.set()) {}

  /// Whether the n × n products exist, so that only updates remain to be paid for.
  bool is_ready() const { return flat_.sum.rows() > 0; }
  /// Tells that the curvature has changed.
  void forget() { factor_.truncate(0); }
  /// Call before `WorkingSet::keep`.
  void keep(IndexView places);

  void assign(const Expansion& expansion, double alpha, double sigma);
  /// u = J·u
  void apply_jacobian(Span u) const;
  /// x = matrix⁻¹·x, among the vectors that sum to zero if there is an intercept.
  void solve(Span x) const;

 private:
  /// Σ weightⱼ·xⱼxⱼᵀ, brought up to date by the columns whose weights changed.
  struct OuterProducts {
    Matrix sum;
    Vector weights;

    void update(const WorkingSet& set, View new_weights);
  };

  bool update_factor();
  void refactor(const Expansion& expansion, double step);
  void set_terms(const Expansion& expansion, double step);

  const Hessian& hessian_;
  const WorkingSet& set_;
  // Variables without and with a ridge are summed apart, so that σ and alpha only change their mix.
  OuterProducts flat_;
  OuterProducts curved_;
  Cholesky factor_;
  double sigma_ = 0;
  Vector diagonal_;           // J's
  Vector factored_diagonal_;  // what the factor holds of it
  Matrix terms_;              // J = diagonal − terms·inner⁻¹·termsᵀ
  Matrix inner_;
  Matrix borders_;  // L⁻¹·[X·terms, 1]
};

/// The mean of the penalty's curvatures that are not zero, or 0.
double typical_ridge(const Expansion& expansion);

}  // namespace structsparse
