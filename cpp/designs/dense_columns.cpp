#include "designs/dense_columns.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace structsparse {
namespace {

// Rows in one matrix product, so that weighted copies are used while they are in cache.
constexpr Index kPanelRows = 512;
// With fewer numbers, converting the vectors costs more than the shorter reading saves.
constexpr Index kLeastRoughSize = 20'000;

}  // namespace

void DenseColumns::append(IndexView features) {
  const Index old = size();
  values_.resize(values_.rows(), old + ssize(features));
  source_(features, values_.all().block(0, old, values_.rows(), ssize(features)));
}

void DenseColumns::keep(IndexView slots) {
  values_.keep_columns(slots);
  rough_.keep(slots);
}

const ColumnProducts& DenseColumns::rough() const {
  if (values_.rows() * size() >= kLeastRoughSize && rough_.extend(values_.all())) return rough_;
  return *this;
}

double DenseColumns::gram_cost() const {
  return values_.rows() * square(size()) / (2 * blas::kProductSpeedup);
}

double DenseColumns::dot(WeightedColumn column, View v) const {
  const View x = values_.column(column.slot);
  return column.weights ? simd::kernels().weighted_dot(x.data(), column.weights, v.data(), ssize(x))
                        : structsparse::dot(x, v);
}

void DenseColumns::add(double a, WeightedColumn column, Span v) const {
  const View x = values_.column(column.slot);
  if (!column.weights) return structsparse::add(a, x, v);
  simd::kernels().weighted_add(a, x.data(), column.weights, v.data(), ssize(x));
}

std::vector<WeightedSums> DenseColumns::sums(IndexView slots, View weights) const {
  std::vector<WeightedSums> all(slots.size());
  parallel_ranges(ssize(slots), values_.rows(), [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) {
      const void* line = values_.column(slots[j]).data();
      simd::kernels().moments({&line, false, 1, values_.rows(), nullptr, nullptr}, weights.data(),
                              &all[j].first, &all[j].second);
    }
  });
  return all;
}

void DenseColumns::combine(IndexView slots, View factors, Span out) const {
  combine_columns(values_.all(), slots, factors, out);
}

void DenseColumns::dots(IndexView slots, View v, Span out) const {
  dot_columns(values_.all(), slots, v, out);
}

void DenseColumns::combine_all(ConstBlock factors, Block out) const {
  blas::multiply(1, values_.all(), blas::Form::plain, factors, blas::Form::plain, 0, out);
}

void DenseColumns::dots_all(ConstBlock vectors, Block out) const {
  blas::multiply(1, values_.all(), blas::Form::transposed, vectors, blas::Form::plain, 0, out);
}

void DenseColumns::map(ConstBlock matrix, IndexView slots, View weights, Block out) const {
  std::vector<WeightedColumn> columns;
  for (const Index slot : slots) columns.push_back({slot, weights.data()});
  fill(out, 0);
  for (Index row = 0; row < values_.rows(); row += kPanelRows) {
    poll_interrupt();
    const Index rows = std::min(kPanelRows, values_.rows() - row);
    blas::multiply(1, matrix.block(0, row, matrix.rows, rows), blas::Form::plain,
                   panel(columns, row, rows, right_room_), blas::Form::plain, 1, out);
  }
}

void DenseColumns::add_gram(double factor, std::span<const WeightedColumn> left,
                            std::span<const WeightedColumn> right, Block out) const {
  if (left.empty() || right.empty()) return;
  for (Index row = 0; row < values_.rows(); row += kPanelRows) {
    poll_interrupt();
    const Index rows = std::min(kPanelRows, values_.rows() - row);
    blas::multiply(factor, panel(left, row, rows, left_room_), blas::Form::transposed,
                   panel(right, row, rows, right_room_), blas::Form::plain, 1, out);
  }
}

ConstBlock DenseColumns::panel(std::span<const WeightedColumn> columns, Index first_row, Index rows,
                               Matrix& room) const {
  bool in_place = true;
  for (Index j = 0; j < ssize(columns); ++j) {
    in_place &= !columns[j].weights && columns[j].slot == columns[0].slot + j;
  }
  if (in_place) return values_.all().block(first_row, columns[0].slot, rows, ssize(columns));
  room.resize(0, 0);
  room.resize(rows, ssize(columns));
  for (Index j = 0; j < ssize(columns); ++j) {
    const View x = values_.column(columns[j].slot).subspan(first_row, rows);
    const Span out = room.column(j);
    if (const double* weights = columns[j].weights) {
      for (Index i = 0; i < rows; ++i) out[i] = x[i] * weights[first_row + i];
    } else {
      copy(x, out);
    }
  }
  return room.all();
}

}  // namespace structsparse
