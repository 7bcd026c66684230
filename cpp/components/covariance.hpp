#pragma once

#include <functional>
#include <optional>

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

/// A symmetric matrix, plus the terms of rank one that deflate it.
class Covariance {
 public:
  /// The matrix is given by its `entries`, as XᵀX/divisor, or both ways: products then take the
  /// cheaper. It refers to both. No eigenvalue is below minus `deficit`.
  Covariance(std::optional<ConstBlock> entries, const CenteredMatrix* data, double divisor,
             double deficit);

  Index size() const { return ssize(diagonal_); }
  View diagonal() const { return diagonal_; }
  bool is_stored() const { return entries_.has_value(); }
  /// No eigenvalue is below minus this.
  double deficit() const { return deficit_; }

  /// The chosen columns, which are distinct, and their product with a row of `weights` for each.
  Matrix columns(IndexView chosen) const;
  Matrix multiply(IndexView chosen, ConstBlock weights) const;
  /// The positions of the `count` largest entries of the diagonal.
  Indices largest_variances(Index count) const;
  /// `x` has unit length.
  void deflate(Deflation kind, View x);

 private:
  /// C += factor·left·rightᵀ
  void add_term(double factor, View left, View right);

  std::optional<ConstBlock> entries_;
  const CenteredMatrix* data_;
  double divisor_;
  double deficit_;
  Vector diagonal_;
  Matrix lefts_, rights_;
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
