#include "components/covariance.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "components/largest.hpp"

namespace structsparse {
namespace {

using blas::Form;

constexpr Index kLanczosSteps = 20;
constexpr int kMostRestarts = 100;
// Columns that come from one pass over X.
constexpr Index kPanel = 64;

}  // namespace

Covariance::Covariance(std::optional<ConstBlock> entries, const CenteredMatrix* data,
                       double divisor, double deficit)
    : entries_(entries),
      data_(data),
      divisor_(divisor),
      deficit_(deficit),
      diagonal_(entries ? entries->rows : data->columns()),
      lefts_(size(), 0),
      rights_(size(), 0) {
  for (Index j = 0; j < size(); ++j)
    diagonal_[j] = entries ? (*entries)(j, j) : data->squares()[j] / divisor;
}

Matrix Covariance::multiply(IndexView chosen, ConstBlock weights) const {
  double stored_cost = 0;
  for (Index j = 0; j < weights.columns; ++j)
    stored_cost += count_nonzero(weights.column(j)) * size();
  Matrix product;
  if (entries_ &&
      (!data_ || stored_cost <= data_->design()->cost() * (2 + weights.columns / 4.0))) {
    product = zeros(size(), weights.columns);
    for (Index j = 0; j < weights.columns; ++j)
      combine_columns(*entries_, chosen, weights.column(j), product.column(j));
  } else {
    Matrix scores = data_->multiply(chosen, weights);
    for (Index j = 0; j < weights.columns; ++j) scale(1 / divisor_, scores.column(j));
    product = data_->correlate(scores.all());
  }
  const Indices terms = index_range(0, lefts_.columns());
  Matrix along(ssize(terms), weights.columns), rights(ssize(chosen), ssize(terms));
  for (const Index term : terms) {
    for (Index i = 0; i < ssize(chosen); ++i) rights(i, term) = rights_(chosen[i], term);
  }
  blas::multiply(1, rights.all(), Form::transposed, weights, Form::plain, 0, along.all());
  for (Index j = 0; j < weights.columns && !terms.empty(); ++j)
    combine_columns(lefts_.all(), terms, along.column(j), product.column(j));
  return product;
}

Matrix Covariance::columns(IndexView chosen) const {
  Matrix result(size(), ssize(chosen)), units = zeros(kPanel, kPanel);
  for (Index j = 0; j < kPanel; ++j) units(j, j) = 1;
  for (Index first = 0; first < ssize(chosen); first += kPanel) {
    poll_interrupt();
    const Index width = std::min(kPanel, ssize(chosen) - first);
    Matrix panel = multiply(chosen.subspan(first, width), units.all().block(0, 0, width, width));
    if (width == ssize(chosen)) return panel;
    copy(panel.all(), result.all().block(0, first, size(), width));
  }
  return result;
}

Indices Covariance::largest_variances(Index count) const {
  Vector shifted = diagonal_;
  for (double& entry : shifted) entry = std::max(entry + deficit_, 0.0);
  return largest_positions(shifted, count);
}

void Covariance::add_term(double factor, View left, View right) {
  for (Index j = 0; j < size(); ++j) diagonal_[j] += factor * left[j] * right[j];
  const Index term = lefts_.columns();
  for (Matrix* each : {&lefts_, &rights_}) each->resize(size(), term + 1);
  copy(left, lefts_.column(term));
  copy(right, rights_.column(term));
  scale(factor, rights_.column(term));
}

void Covariance::deflate(Deflation kind, View x) {
  const Matrix product = multiply(index_range(0, size()), as_const_block(x));
  const View w = product.column(0);
  const double variance = dot(x, w);
  if (kind == Deflation::schur) return add_term(-1 / variance, w, w);
  if (kind == Deflation::hotelling) {
    deficit_ += variance;
    return add_term(-variance, x, x);
  }
  add_term(variance, x, x);
  add_term(-1, x, w);
  add_term(-1, w, x);
}

Eigenpair lead(const std::function<void(View, Span)>& multiply, double tolerance, Span x) {
  const Index most = std::min(kLanczosSteps, ssize(x));
  Matrix basis(ssize(x), most), images(ssize(x), most);
  Vector next(x.size()), along(most);
  const Indices all = index_range(0, most);
  Eigenpair pair{};
  for (int restart = 0; restart < kMostRestarts; ++restart) {
    copy(x, next);
    Index count = 0;
    for (double length = euclidean_norm(next), before = 0;
         count < most && length > 1e-10 * before;) {
      poll_interrupt();
      scale(1 / length, next);
      copy(next, basis.column(count));
      multiply(next, images.column(count));
      copy(images.column(count++), next);
      before = euclidean_norm(next);
      for (int round = 0; round < 2; ++round) {
        dot_columns(basis.all(), IndexView(all).first(count), next, Span(along).first(count));
        scale(-1, along);
        combine_columns(basis.all(), IndexView(all).first(count), along, next);
      }
      length = euclidean_norm(next);
    }
    if (count == 0) return pair;
    Matrix small = blas::product(basis.all().block(0, 0, ssize(x), count), Form::transposed,
                                 images.all().block(0, 0, ssize(x), count), Form::plain);
    pair.value = blas::eigendecompose(small.all()).back();
    fill(x, 0);
    fill(next, 0);
    combine_columns(basis.all(), IndexView(all).first(count), small.column(count - 1), x);
    combine_columns(images.all(), IndexView(all).first(count), small.column(count - 1), next);
    add(-pair.value, x, next);
    pair.error = euclidean_norm(next);
    if (pair.error <= tolerance * std::abs(pair.value) || count < kLanczosSteps) break;
  }
  return pair;
}

}  // namespace structsparse
