#pragma once

#include <functional>

#include "components/centered_matrix.hpp"

namespace structsparse {

/// How a component x, with w = Cx and λ = xᵀw, is taken out of C.
enum class Deflation {
  /// C − λxxᵀ, which may be indefinite.
  hotelling,
  /// (I − xxᵀ)C(I − xxᵀ)
  projection,
  /// C − wwᵀ/λ: what regression on the component's scores leaves.
  schur,
};

/// A symmetric matrix that can be deflated: stored, or XᵀX/divisor plus terms of rank one.
class Covariance {
 public:
  Covariance(Matrix entries, double deficit);
  /// Refers to `data`.
  Covariance(const CenteredMatrix& data, double divisor);

  Index size() const { return ssize(diagonal_); }
  View diagonal() const { return diagonal_; }
  /// Null unless stored.
  const Matrix* entries() const { return data_ ? nullptr : &entries_; }
  /// No eigenvalue is below minus this.
  double deficit() const { return deficit_; }

  Matrix multiply(ConstBlock vectors) const;
  Matrix columns(IndexView chosen) const;
  /// `x` has unit length.
  void deflate(Deflation kind, View x);

 private:
  /// C += left·rightᵀ
  void add_term(double factor, View left, View right);

  const CenteredMatrix* data_ = nullptr;
  double divisor_ = 1;
  Matrix entries_;
  Matrix lefts_, rights_;
  Vector diagonal_;
  double deficit_ = 0;
};

struct Eigenpair {
  double value;
  /// The length of Ax − value·x. Some eigenvalue is within it of `value`.
  double error;
};

/// Turns `x` into the top unit eigenvector of the symmetric matrix that `multiply(x, out)` applies,
/// by restarted Lanczos steps. Its Rayleigh quotient never falls.
Eigenpair lead(const std::function<void(View, Span)>& multiply, double tolerance, Span x);

}  // namespace structsparse
