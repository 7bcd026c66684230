#include "factorization/residual_probe.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// A filter may stretch one vector this much more than another before they are made orthogonal
// again.
constexpr double kLargestGrowth = 1e5;
// Verifying may take this many operations for each cell, or in all: about 20 steps, or 30 ms.
constexpr double kVerifyingPerCell = 3000;
constexpr double kVerifyingInAll = 1e8;

Factors first_vectors(const Factors& factors, Index count) {
  Factors result(count, factors.count());
  copy(factors.block().block(0, 0, count, factors.count()), result.block());
  return result;
}

/// The top eigenvalue of a symmetric matrix that is `inner` on a subspace, at most `rest` on its
/// complement, and between them a block whose Gram matrix is `leak`.
double top_eigenvalue(ConstBlock inner, ConstBlock leak, double rest) {
  const Index size = inner.rows;
  if (size == 0) return rest;
  Matrix roots(size, size), whole(2 * size, 2 * size);
  copy(leak, roots.all());
  const Vector values = blas::eigendecompose(roots.all());
  fill(whole.all(), 0);
  copy(inner, whole.all().block(0, 0, size, size));
  for (Index j = 0; j < size; ++j) {
    whole(size + j, size + j) = rest;
    for (Index i = 0; i < size; ++i)
      whole(size + j, i) = roots(i, j) * std::sqrt(std::max(values[j], 0.0));
  }
  return blas::eigenvalues(whole.all()).back();
}

}  // namespace

Vector ResidualProbe::rotate(Factors& vectors, Factors& images) {
  Matrix rotation = vectors.products_with(images);
  for (Index j = 0; j < rotation.columns(); ++j) scale(-1, rotation.column(j));
  Vector values = blas::eigendecompose(rotation.all());
  scale(-1, values);
  vectors = vectors.mixed(rotation.all(), true);
  images = images.mixed(rotation.all(), true);
  return values;
}

void ResidualProbe::resize(const Factors& basis, Index count) {
  Factors drawn(std::max<Index>(count - vectors_.rank(), 0), ratings_.columns());
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (Index j = 0; j < drawn.count(); ++j) {
    for (double& entry : drawn.block().column(j)) entry = uniform(generator_);
  }
  vectors_ = vectors_.stacked(drawn);
  for (int round = 0; round < 2; ++round) {
    vectors_.deflate(basis);
    vectors_.orthonormalize();
  }
}

/// Chebyshev's polynomial stays within ±1 up to the last Ritz value, and grows fastest beyond it.
void ResidualProbe::refine(View residual, const Factors& basis, Index count, int degree) {
  count = std::min(count, ratings_.columns() - basis.rank());
  if (count == 0 || count + basis.rank() == ratings_.columns()) {
    vectors_ = Factors(0, ratings_.columns());
    return resize(basis, count);
  }
  const auto apply = [&](const Factors& x) {
    Factors image = ratings_.multiply_normal(residual, x);
    image.deflate(basis);
    return image;
  };
  for (resize(basis, count); degree > 0 && vectors_.rank() > 0; resize(basis, count)) {
    Factors images = apply(vectors_);
    const Vector values = rotate(vectors_, images);
    const Index kept = std::min(count, vectors_.rank());
    Factors before = first_vectors(vectors_, kept), now = first_vectors(images, kept);
    // An edge at the top of a tied cluster would damp nothing.
    const double edge =
        std::clamp(values[kept - 1], 1e-3 * std::abs(values[0]), 0.9 * std::abs(values[0]));
    if (!(edge > 1e-200)) return;
    const int steps =
        std::clamp<double>(std::log(kLargestGrowth) / std::acosh(3 * values[0] / edge), 1, degree);
    scale(2 / edge, now.span());
    add(-1, before.span(), now.span());
    for (int step = 1; step < steps; ++step) {
      scale(-1, before.span());
      add(-2, now.span(), before.span());
      add(4 / edge, apply(now).span(), before.span());
      std::swap(before, now);
    }
    vectors_ = std::move(now);
    degree -= steps;
  }
}

double ResidualProbe::bound(View residual, const Factors& basis) const {
  Factors own = first_vectors(vectors_, vectors_.rank()),
          own_images = ratings_.multiply_normal(residual, own);
  const Vector values = rotate(own, own_images);
  const Factors all = basis.stacked(own);
  Factors images = ratings_.multiply_normal(residual, basis).stacked(own_images);
  Matrix inner = all.products_with(images);
  if (all.rank() == ratings_.columns())
    return std::sqrt(std::max(blas::eigenvalues(inner.all()).back(), 0.0));
  if (own.rank() < 4) return kInfinity;
  images.deflate(all);
  const Matrix outside = images.products_with(images);

  // The first Ritz value that is left out, plus its error, stands for all that is left out.
  double least = kInfinity;
  for (const Index used : {Index{0}, own.rank() / 2}) {
    const Index size = basis.rank() + used;
    Matrix leak(size, size);
    copy(outside.all().block(0, 0, size, size), leak.all());
    blas::rank_update(1, inner.all().block(size, 0, all.rank() - size, size),
                      blas::Form::transposed, 1, leak.all());
    least = std::min(least, top_eigenvalue(inner.all().block(0, 0, size, size), leak.all(),
                                           values[used] + std::sqrt(outside(size, size))));
  }
  return std::sqrt(std::max(least, 0.0));
}

std::optional<bool> ResidualProbe::verify(View residual, double bound) const {
  const Index n = ratings_.columns();
  const IndexView starts = ratings_.starts();
  double cost = blas::cholesky_cost(n);
  for (Index i = 0; i < ratings_.rows(); ++i) cost += 2 * square(starts[i + 1] - starts[i]);
  if (cost > std::max(kVerifyingInAll, kVerifyingPerCell * ratings_.size()) || n > 3000)
    return std::nullopt;

  Vector entries(n * n, 0.0);
  ratings_.for_each_band(cost / ratings_.size(), entries,
                         [&](const simd::Cells& cells, Span total) {
                           for (Index i = cells.first; i < cells.last; ++i) {
                             for (Index e = starts[i]; e < starts[i + 1]; ++e) {
                               double* column = &total[cells.columns[e] * n];
                               const double value = residual[e];
                               for (Index other = starts[i]; other <= e; ++other)
                                 column[cells.columns[other]] -= value * residual[other];
                             }
                           }
                         });
  const Block gram = as_block(entries, n);
  for (Index j = 0; j < n; ++j) {
    gram(j, j) += square(bound);
    for (Index i = j + 1; i < n; ++i) gram(i, j) += gram(j, i);
  }
  return blas::cholesky(gram);
}

}  // namespace structsparse
