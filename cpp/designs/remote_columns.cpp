#include "designs/remote_columns.hpp"

#include <utility>

#include "base/blas.hpp"

namespace structsparse {

void RemoteColumns::append(IndexView features) {
  features_.insert(features_.end(), features.begin(), features.end());
  is_current_ = false;
}

void RemoteColumns::keep(IndexView slots) {
  if (ssize(slots) == size()) return;
  features_ = take(features_, slots);
  is_current_ = false;
}

const HeldColumns& RemoteColumns::held() const {
  if (!std::exchange(is_current_, true)) held_->choose(features_);
  return *held_;
}

double RemoteColumns::gram_cost() const {
  double pass = 0;
  for (const Index feature : features_) pass += cost_(feature);
  return 2 * kTripCost + pass * (2 + pass / rows_ / (2 * blas::kProductSpeedup));
}

double RemoteColumns::dot(WeightedColumn column, View v) const {
  double result = 0;
  if (column.weights) {
    map({v.data(), 1, rows_, 1}, {&column.slot, 1}, {column.weights, v.size()}, {&result, 1, 1, 1});
  } else {
    dots({&column.slot, 1}, v, {&result, 1});
  }
  return result;
}

void RemoteColumns::add(double a, WeightedColumn column, Span v) const {
  Vector x(rows_, 0.0);
  combine({&column.slot, 1}, {&a, 1}, x);
  for (Index i = 0; i < rows_; ++i) v[i] += column.weights ? x[i] * column.weights[i] : x[i];
}

void RemoteColumns::combine(IndexView slots, View factors, Span out) const {
  Vector spread(size(), 0.0);
  for (Index i = 0; i < ssize(slots); ++i) spread[slots[i]] += factors[i];
  if (count_nonzero(spread) > 0) held().add_product(as_const_block(spread), as_block(out));
}

void RemoteColumns::dots(IndexView slots, View v, Span out) const {
  if (slots.empty()) return;
  Vector all(size());
  dots_all(as_const_block(v), as_block(all));
  copy(take(all, slots), out);
}

void RemoteColumns::combine_all(ConstBlock factors, Block out) const {
  fill(out, 0);
  held().add_product(factors, out);
}

void RemoteColumns::dots_all(ConstBlock vectors, Block out) const {
  fill(out, 0);
  held().add_correlations(vectors, out);
}

std::vector<WeightedSums> RemoteColumns::sums(IndexView slots, View weights) const {
  return slots.empty() ? std::vector<WeightedSums>() : held().sums(slots, weights);
}

void RemoteColumns::map(ConstBlock matrix, IndexView slots, View weights, Block out) const {
  Matrix vectors(rows_, matrix.rows), all(size(), matrix.rows);
  for (Index v = 0; v < matrix.rows; ++v) {
    for (Index i = 0; i < rows_; ++i) vectors(i, v) = matrix(v, i) * weights[i];
  }
  dots_all(vectors.all(), all.all());
  for (Index j = 0; j < ssize(slots); ++j) {
    for (Index v = 0; v < matrix.rows; ++v) out(v, j) = all(slots[j], v);
  }
}

void RemoteColumns::add_gram(double factor, std::span<const WeightedColumn> left,
                             std::span<const WeightedColumn> right, Block out) const {
  if (!left.empty() && !right.empty()) held().add_gram(factor, left, right, out);
}

}  // namespace structsparse
