#pragma once

#include <functional>

#include "base/matrix.hpp"

namespace structsparse {

/// The Cholesky factor L of a positive semi-definite matrix whose rows come and go.
///
/// A tiny multiple of the diagonal is added, so a singular matrix has a factor too, and solutions
/// are then long in the null directions.
class Cholesky {
 public:
  /// Writes the matrix's entries in the new rows: all columns, or at least the lower triangle.
  using RowWriter = std::function<void(Block rows)>;

  Index size() const { return lower_.rows(); }

  /// Costs count·size² at the speed of a matrix product.
  void append(Index count, const RowWriter& write_rows);
  /// Costs (size − position)·size.
  void remove(Index position);
  /// Adds sign·xxᵀ to the matrix, for a sign of ±1, and destroys x. Costs size².
  /// False if that would lose too many digits: the factor is then spoilt.
  bool update(int sign, Span x);
  /// Keeps the first `size` rows, for free.
  void truncate(Index size) { lower_.resize(size, size); }

  /// x = L⁻¹x
  void solve_forward(Span x) const;
  /// x = L⁻ᵀx
  void solve_backward(Span x) const;
  void solve(Span x) const {
    solve_forward(x);
    solve_backward(x);
  }

 private:
  Matrix lower_;
  Vector scratch_;
};

}  // namespace structsparse
