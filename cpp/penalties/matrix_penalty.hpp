#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// A penalty on the coefficients as one matrix, with a column for each output. It favours no zeros.
class MatrixPenalty : public Penalty {
 public:
  MatrixPenalty(Index rows, Index columns) : rows_(rows), columns_(columns) {}

  Index size() const override { return rows_ * columns_; }
  bool is_dense() const override { return true; }
  void score(View, double, View, Span scores) const override { fill(scores, 0); }
  void confine(View, Span) const override {}

 protected:
  Index rows_;
  Index columns_;
};

}  // namespace structsparse
