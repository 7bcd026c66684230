#pragma once

#include "base/blas.hpp"
#include "penalties/matrix_penalty.hpp"

namespace structsparse {

/// ½‖W‖² on the matrices W = B·basisᵀ, for a `basis` with orthonormal columns and a row for each
/// output. A fit with it is the step in B of an alternating factorisation.
///
/// `value` trusts that W is such a matrix, as every combination of proxes is.
class SubspaceRidge final : public MatrixPenalty {
 public:
  SubspaceRidge(Index rows, Index columns, Vector basis)
      : MatrixPenalty(rows, columns), basis_(std::move(basis)) {}

  int degree() const override { return 2; }
  double value(View w) const override { return dot(w, w) / 2; }
  double dual_norm(View u) const override { return euclidean_norm(coordinates(u)); }
  PenaltyPointer restrict_to(IndexView) const override {
    return std::make_shared<SubspaceRidge>(*this);
  }

  void prox(View v, double step, Span x) const override {
    require_finite(std::isfinite(max_magnitude(v)));
    blas::multiply(1 / (1 + step), as_const_block(coordinates(v), rank()), blas::Form::plain,
                   as_const_block(basis_, rank()), blas::Form::transposed, 0,
                   as_block(x, columns_));
  }

 private:
  Index rank() const { return ssize(basis_) / columns_; }

  Vector coordinates(View w) const {
    Vector result(rows_ * rank());
    blas::multiply(1, as_const_block(w, columns_), blas::Form::plain,
                   as_const_block(basis_, rank()), blas::Form::plain, 0, as_block(result, rank()));
    return result;
  }

  Vector basis_;
};

}  // namespace structsparse
