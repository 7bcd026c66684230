#include "factorization/factors.hpp"

#include "base/blas.hpp"
#include "base/parallel_sum.hpp"

namespace structsparse {
namespace {

using blas::Form;

constexpr Index kBand = 1024;
// Of the Gram matrix of unit vectors: below the first, an eigenvalue is rounding error; below the
// second, one pass leaves the basis measurably skew.
constexpr double kNullEigenvalue = 1e-13;
constexpr double kSafeEigenvalue = 1e-2;

}  // namespace

Factors::Factors(Index rank, Index count)
    : rank_(rank),
      count_(count),
      width_(std::max<Index>((rank + simd::kMaxLanes - 1) / simd::kMaxLanes, 1) * simd::kMaxLanes) {
  data_ = allocate(width_ * count);
  parallel_ranges(count, width_, [&](Index first, Index last) { fill(span(first, last), 0); });
}

Factors Factors::mixed(ConstBlock mixing, bool transposed) const {
  Factors result(transposed ? mixing.columns : mixing.rows, count_);
  blas::multiply(1, mixing, transposed ? Form::transposed : Form::plain, block(), Form::plain, 0,
                 result.block());
  return result;
}

Matrix Factors::products_with(const Factors& other) const {
  Matrix products(rank_, other.rank_);
  fill(products.all(), 0);
  const double cost = 1.0 * count_ * rank_ * other.rank_ / blas::kProductSpeedup;
  sum_in_parallel((count_ + kBand - 1) / kBand, cost, products.all(), [&](Index band, Block total) {
    const Index first = band * kBand, size = std::min(kBand, count_ - first);
    blas::multiply(1, block().block(0, first, rank_, size), Form::plain,
                   other.block().block(0, first, other.rank_, size), Form::transposed, 1, total);
  });
  return products;
}

Factors Factors::stacked(const Factors& other) const {
  Factors result(rank_ + other.rank_, count_);
  parallel_ranges(count_, result.width_, [&](Index first, Index last) {
    const Index size = last - first;
    copy(block().block(0, first, rank_, size), result.block().block(0, first, rank_, size));
    copy(other.block().block(0, first, other.rank_, size),
         result.block().block(rank_, first, other.rank_, size));
  });
  return result;
}

void Factors::deflate(const Factors& basis) {
  blas::multiply(-1, products_with(basis).all(), Form::plain, basis.block(), Form::plain, 1,
                 block());
}

Matrix Factors::orthonormalize() {
  Matrix vectors = products_with(*this);
  const Index old = rank_;
  Vector lengths(old);
  for (Index j = 0; j < old; ++j) lengths[j] = vectors(j, j) > 0 ? std::sqrt(vectors(j, j)) : 1;
  for (Index j = 0; j < old; ++j) {
    for (Index i = j; i < old; ++i) vectors(i, j) = vectors(i, j) / lengths[i] / lengths[j];
  }
  const Vector values = blas::eigendecompose(vectors.all());
  const Index first = std::ranges::lower_bound(values, kNullEigenvalue * old) - values.begin();
  Matrix mixing(old - first, old), coordinates(old - first, old);
  for (Index i = 0; i < old - first; ++i) {
    const double root = std::sqrt(values[first + i]);
    for (Index j = 0; j < old; ++j) {
      mixing(i, j) = vectors(j, first + i) / (root * lengths[j]);
      coordinates(i, j) = vectors(j, first + i) * root * lengths[j];
    }
  }
  *this = mixed(mixing.all());
  if (first == old || values[first] >= kSafeEigenvalue) return coordinates;
  return blas::product(orthonormalize().all(), Form::plain, coordinates.all(), Form::plain);
}

}  // namespace structsparse
