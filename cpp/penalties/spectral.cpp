#include "penalties/spectral.hpp"

#include "base/blas.hpp"

namespace structsparse {
namespace {

using blas::Form;

// Through the Gram matrix, a singular value that is this share of the largest loses three digits.
constexpr double kLeastShare = 1e-3;

}  // namespace

Matrix Spectral::gram(ConstBlock matrix) const {
  const Index side = std::min(rows_, columns_);
  Matrix result(side, side);
  blas::rank_update(1, matrix, side == columns_ ? Form::transposed : Form::plain, 0, result.all());
  return result;
}

Vector Spectral::singular_values(View w) const {
  Vector room(w.begin(), w.end());
  return blas::singular_values(as_block(room, columns_));
}

double Spectral::value(View w) const {
  if (std::ranges::equal(w, last_output_)) return last_value_;
  return count_nonzero(w) > 0 ? inner_->value(singular_values(w)) : 0;
}

/// Dual norms weigh the largest singular values, which squaring does not harm.
double Spectral::dual_norm(View u) const {
  const double largest = max_magnitude(u), unit = unit_scale(largest);
  if (!std::isfinite(largest)) return largest;
  Vector values = blas::eigenvalues(gram(as_const_block(scaled_copy(u, unit), columns_)).all());
  for (double& value : values) value = std::sqrt(std::max(value, 0.0));
  return inner_->dual_norm(values) / unit;
}

Vector Spectral::shrink_by_gram(Block matrix, double step) const {
  Matrix vectors = gram(matrix);
  Vector values = blas::eigendecompose(vectors.all()), shrunk(values.size());
  const double noise = 8 * kEpsilon * ssize(values) * values.back();
  for (double& value : values) value = std::sqrt(std::max(value, noise));
  inner_->prox(values, step, shrunk);
  const Index rank = count_nonzero(shrunk), first = ssize(values) - rank;
  if (rank > 0 && (shrunk[first] == 0 || values[first] < kLeastShare * values.back())) return {};

  const Block kept = vectors.all().block(0, first, vectors.rows(), rank);
  for (Index j = 0; j < rank; ++j)
    scale(std::sqrt(shrunk[first + j] / values[first + j]), kept.column(j));
  if (columns_ <= rows_) {
    Matrix left(rows_, rank);
    blas::multiply(1, matrix, Form::plain, kept, Form::plain, 0, left.all());
    blas::multiply(1, left.all(), Form::plain, kept, Form::transposed, 0, matrix);
  } else {
    Matrix right(columns_, rank);
    blas::multiply(1, matrix, Form::transposed, kept, Form::plain, 0, right.all());
    blas::multiply(1, kept, Form::plain, right.all(), Form::transposed, 0, matrix);
  }
  return shrunk;
}

Vector Spectral::shrink_by_svd(Block matrix, double step) const {
  blas::Svd svd = blas::decompose(matrix);
  inner_->prox(svd.values, step, svd.values);
  for (Index j = 0; j < ssize(svd.values); ++j) scale(svd.values[j], svd.left.column(j));
  blas::multiply(1, svd.left.all(), Form::plain, svd.right_transposed.all(), Form::plain, 0,
                 matrix);
  return svd.values;
}

void Spectral::prox(View v, double step, Span x) const {
  const double unit = finite_unit_scale(v);
  std::copy_n(v.begin(), v.data() == x.data() ? 0 : v.size(), x.begin());
  if (step == 0) return;
  scale(unit, x);
  if (degree() == 1) step = std::min(step * unit, 1e200);
  Vector values = shrink_by_gram(as_block(x, columns_), step);
  if (values.empty()) values = shrink_by_svd(as_block(x, columns_), step);
  scale(1 / unit, x);
  if (!remembers_) return;
  last_output_.assign(x.begin(), x.end());
  last_value_ = inner_->value(scaled_copy(values, 1 / unit));
}

PenaltyPointer Spectral::restrict_to(IndexView) const {
  return std::make_shared<Spectral>(inner_, rows_, columns_, true);
}

}  // namespace structsparse
