#include "components/covariance.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

using blas::Form;

constexpr Index kLanczosSteps = 20;
constexpr int kMostRestarts = 100;

}  // namespace

Covariance::Covariance(Matrix entries, double deficit)
    : entries_(std::move(entries)), deficit_(deficit) {
  for (Index j = 0; j < entries_.rows(); ++j) diagonal_.push_back(entries_(j, j));
}

Covariance::Covariance(const CenteredMatrix& data, double divisor)
    : data_(&data),
      divisor_(divisor),
      lefts_(data.columns(), 0),
      rights_(data.columns(), 0),
      diagonal_(data.squares().begin(), data.squares().end()) {
  scale(1 / divisor, diagonal_);
}

Matrix Covariance::multiply(ConstBlock vectors) const {
  if (!data_) {
    Matrix product(size(), vectors.columns);
    fill(product.all(), 0);
    for (Index j = 0; j < vectors.columns; ++j)
      combine_columns(entries_.all(), index_range(0, size()), vectors.column(j), product.column(j));
    return product;
  }
  Matrix product = data_->correlate(data_->multiply(vectors).all());
  const Matrix along = blas::product(rights_.all(), Form::transposed, vectors, Form::plain);
  blas::multiply(1, lefts_.all(), Form::plain, along.all(), Form::plain, 1 / divisor_,
                 product.all());
  return product;
}

Matrix Covariance::columns(IndexView chosen) const {
  Matrix units(size(), ssize(chosen));
  fill(units.all(), 0);
  for (Index j = 0; j < ssize(chosen); ++j) units(chosen[j], j) = 1;
  return multiply(units.all());
}

void Covariance::add_term(double factor, View left, View right) {
  for (Index j = 0; j < size(); ++j) diagonal_[j] += factor * left[j] * right[j];
  if (!data_) {
    for (Index j = 0; j < size(); ++j) add(factor * right[j], left, entries_.column(j));
    return;
  }
  const Index term = lefts_.columns();
  for (Matrix* each : {&lefts_, &rights_}) each->resize(size(), term + 1);
  copy(left, lefts_.column(term));
  copy(right, rights_.column(term));
  scale(factor, rights_.column(term));
}

void Covariance::deflate(Deflation kind, View x) {
  const Matrix product = multiply(as_const_block(x));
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
