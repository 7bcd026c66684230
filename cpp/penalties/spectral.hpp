#pragma once

#include "penalties/matrix_penalty.hpp"

namespace structsparse {

/// A symmetric vector penalty of the singular values.
class Spectral final : public MatrixPenalty {
 public:
  /// With `remembers`, the penalty serves one thread, and knows the value of its last prox.
  Spectral(PenaltyPointer inner, Index rows, Index columns, bool remembers = false)
      : MatrixPenalty(rows, columns), inner_(std::move(inner)), remembers_(remembers) {}

  int degree() const override { return inner_->degree(); }
  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  double dual_norm(View u) const override;
  /// The result remembers.
  PenaltyPointer restrict_to(IndexView variables) const override;

 private:
  Vector singular_values(View w) const;
  /// The Gram matrix of the shorter side.
  Matrix gram(ConstBlock matrix) const;
  /// These replace the matrix with its prox, and return the singular values of that. The first is
  /// several times faster, and returns nothing if it would lose digits.
  Vector shrink_by_gram(Block matrix, double step) const;
  Vector shrink_by_svd(Block matrix, double step) const;

  PenaltyPointer inner_;
  bool remembers_;
  mutable Vector last_output_;
  mutable double last_value_ = 0;
};

}  // namespace structsparse
