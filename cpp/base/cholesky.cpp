#include "base/cholesky.hpp"

#include "base/blas.hpp"

namespace structsparse {
namespace {

// Above the rounding error of factoring a few thousand rows.
constexpr double kFirstShift = 1e-12;
// A downdate that leaves less of a pivot than this has cancelled half of its digits.
constexpr double kLeastPivotShare = 1e-7;
// Below this many rows, copying the triangle for a blocked solve costs more than it saves.
constexpr Index kBlockedRows = 4;

}  // namespace

void Cholesky::append(Index count, const RowWriter& write_rows) {
  if (count == 0) return;
  const Index old = size();
  lower_.resize(old + count, old + count);
  const Block rows = lower_.all().block(old, 0, count, old + count);
  const Block left = rows.block(0, 0, count, old), corner = rows.block(0, old, count, count);
  const ConstBlock leading = lower_.all().block(0, 0, old, old);
  for (double shift = kFirstShift; shift < 1e3; shift *= 1e3) {
    write_rows(rows);
    for (Index i = 0; i < count; ++i) {
      corner(i, i) = corner(i, i) > 0 ? corner(i, i) * (1 + shift) : 1;
    }
    if (count >= kBlockedRows) {
      blas::divide_by_transpose(leading, left);
    } else {
      scratch_.resize(old);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < old; ++j) scratch_[j] = left(i, j);
        simd::kernels().solve_lower(leading.data, leading.stride, old, scratch_.data());
        for (Index j = 0; j < old; ++j) left(i, j) = scratch_[j];
      }
    }
    if (old > 0) blas::rank_update(-1, left, blas::Form::plain, 1, corner);
    if (blas::cholesky(corner)) return;
  }
  // Rounding has overwhelmed the new rows. Their diagonal still gives directions of descent.
  write_rows(rows);
  for (Index i = 0; i < count; ++i) {
    const double diagonal = corner(i, i);
    fill(rows.block(i, 0, 1, old + i), 0);
    corner(i, i) = diagonal > 0 ? std::sqrt(diagonal) : 1;
  }
}

void Cholesky::remove(Index position) {
  const Index n = size();
  const Block lower = lower_.all();
  for (Index j = 0; j < position; ++j) {
    const Span column = lower.column(j);
    copy(column.subspan(position + 1), column.subspan(position));
  }
  // Rotate the removed column into the later ones, each of which moves up and left by one.
  scratch_.resize(n);
  copy(lower.column(position).subspan(position), Span(scratch_).subspan(position));
  for (Index j = position + 1; j < n; ++j) {
    const double inverse = 1 / std::sqrt(square(lower(j, j)) + square(scratch_[j]));
    simd::kernels().rotate(lower(j, j) * inverse, scratch_[j] * inverse, 1, &lower(j, j),
                           &scratch_[j], &lower(j - 1, j - 1), n - j);
  }
  truncate(n - 1);
}

bool Cholesky::update(int sign, Span x) {
  const Block lower = lower_.all();
  for (Index j = 0; j < size(); ++j) {
    const double pivot = square(lower(j, j)) + sign * square(x[j]);
    if (!(pivot > kLeastPivotShare * square(lower(j, j)))) return false;
    const double inverse = 1 / std::sqrt(pivot);
    simd::kernels().rotate(lower(j, j) * inverse, x[j] * inverse, sign, &lower(j, j), &x[j],
                           &lower(j, j), size() - j);
  }
  return true;
}

void Cholesky::solve_forward(Span x) const {
  simd::kernels().solve_lower(lower_.all().data, lower_.all().stride, size(), x.data());
}

void Cholesky::solve_backward(Span x) const {
  simd::kernels().solve_lower_transposed(lower_.all().data, lower_.all().stride, size(), x.data());
}

}  // namespace structsparse
