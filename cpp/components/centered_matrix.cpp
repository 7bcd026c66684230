#include "components/centered_matrix.hpp"

#include <random>
#include <utility>

#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

using blas::Form;

constexpr Index kSpareVectors = 10;
constexpr int kMostIterations = 200;
// Of the first squared singular value. Less is rounding error.
constexpr double kNullShare = 1e-14;
// An entry gathered from rows costs a cache line, as much as this many that stream.
constexpr Index kGatheringCost = 8;
// 128 MB.
constexpr double kMostGatheredNumbers = 1 << 24;

}  // namespace

CenteredMatrix::CenteredMatrix(std::shared_ptr<const Storage> storage, bool center)
    : design_(std::make_shared<Design>(storage, Vector(storage->rows(), 1.0), center, false)),
      is_centered_(center) {
  ColumnMoments moments = storage->moments(design_->reading().rows, design_->weights(), true);
  means_ = center ? moments.means : Vector(columns(), 0.0);
  for (Index j = 0; j < columns(); ++j)
    squares_.push_back(rows() * (moments.variances[j] + square(moments.means[j] - means_[j])));
}

void CenteredMatrix::center(Block vectors) const {
  for (Index j = 0; j < vectors.columns && is_centered_; ++j) {
    const double mean = sum(vectors.column(j)) / rows();
    for (double& entry : vectors.column(j)) entry -= mean;
  }
}

Matrix CenteredMatrix::multiply(ConstBlock right) const {
  Matrix product = zeros(rows(), right.columns);
  design_->add_product(right, product.all());
  center(product.all());
  return product;
}

Matrix CenteredMatrix::correlate(ConstBlock left) const {
  Matrix centered(left.rows, left.columns), product(columns(), left.columns);
  copy(left, centered.all());
  center(centered.all());
  design_->correlate(centered.all(), product.all());
  return product;
}

Matrix CenteredMatrix::gather(IndexView chosen) const {
  const std::unique_ptr<Columns> gathered = design_->make_columns();
  gathered->append(chosen);
  Matrix result = zeros(rows(), ssize(chosen));
  for (Index j = 0; j < ssize(chosen); ++j) gathered->add(1, {j}, result.column(j));
  center(result.all());
  return result;
}

Matrix CenteredMatrix::multiply(IndexView chosen, ConstBlock weights) const {
  if (kGatheringCost * ssize(chosen) > columns() * (1 + weights.columns / 4) ||
      design_->cost() * ssize(chosen) / columns() > kMostGatheredNumbers) {
    Matrix spread = zeros(columns(), weights.columns);
    for (Index j = 0; j < weights.columns; ++j) put(weights.column(j), chosen, spread.column(j));
    return multiply(spread.all());
  }
  const std::unique_ptr<Columns> gathered = design_->make_columns();
  gathered->append(chosen);
  Matrix product = zeros(rows(), weights.columns);
  const Indices slots = index_range(0, ssize(chosen));
  for (Index j = 0; j < weights.columns; ++j)
    gathered->combine(slots, weights.column(j), product.column(j));
  center(product.all());
  return product;
}

CenteredMatrix::Subspace CenteredMatrix::principal_subspace(Index count, double tolerance,
                                                            std::uint64_t seed) const {
  const Index most = std::min(rows(), columns()), size = std::min(count + kSpareVectors, most),
              kept = std::min(count, size);
  Matrix loadings(columns(), size), scores, rotation;
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (Index j = 0; j < size; ++j)
    std::ranges::generate(loadings.column(j), [&] { return uniform(generator); });
  Vector values(size, 0.0);
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    poll_interrupt();
    scores = multiply(loadings.all());
    blas::orthonormalize(scores.all());
    loadings = correlate(scores.all());
    rotation = blas::product(loadings.all(), Form::transposed, loadings.all(), Form::plain);
    Vector change = std::exchange(values, blas::eigendecompose(rotation.all()));
    add(-1, values, change);
    if ((size == most && iteration > 0) ||
        max_magnitude(View(change).last(kept)) <= tolerance * values.back())
      break;
  }
  Matrix chosen = zeros(size, count);
  for (Index j = 0; j < kept && values[size - 1 - j] > kNullShare * values.back(); ++j)
    copy(rotation.column(size - 1 - j), chosen.column(j));
  return {blas::product(scores.all(), Form::plain, chosen.all(), Form::plain),
          blas::product(loadings.all(), Form::plain, chosen.all(), Form::plain)};
}

Matrix polar_factor(Matrix matrix) {
  const blas::Svd svd = blas::decompose(matrix.all());
  return blas::product(svd.left.all(), Form::plain, svd.right_transposed.all(), Form::plain);
}

}  // namespace structsparse
