#include "designs/operator_storage.hpp"

#include "designs/dense_columns.hpp"

namespace structsparse {
namespace {

// Numbers in one block of unit vectors: 8 MB.
constexpr Index kBlockNumbers = 1 << 20;

}  // namespace

void OperatorStorage::read_columns(IndexView rows, IndexView features,
                                   const std::function<void(Index, View)>& use) const {
  const Index width = std::max<Index>(1, kBlockNumbers / std::max(this->rows(), columns()));
  for (Index first = 0; first < ssize(features); first += width) {
    const Index count = std::min(width, ssize(features) - first);
    Matrix units(columns(), count), images(this->rows(), count);
    fill(units.all(), 0);
    for (Index i = 0; i < count; ++i) units(features[first + i], i) = 1;
    forward_(units.all(), images.all());
    for (Index i = 0; i < count; ++i) use(first + i, take(images.column(i), rows));
  }
}

ColumnMoments OperatorStorage::moments(IndexView rows, View weights, bool with_variances) const {
  ColumnMoments moments{Vector(columns()), {}, {}};
  if (with_variances) {
    moments.variances.resize(columns());
    read_columns(rows, index_range(0, columns()), [&](Index j, View x) {
      double shift = 0;
      for (Index i = 0; i < ssize(x); ++i) shift += weights[i] * (x[i] - x[0]);
      moments.means[j] = x[0] + shift;
      for (Index i = 0; i < ssize(x); ++i) {
        moments.variances[j] += weights[i] * square(x[i] - moments.means[j]);
      }
    });
  } else {
    Vector spread(this->rows(), 0.0);
    put(weights, rows, spread);
    transposed_(as_const_block(spread), as_block(moments.means));
  }
  moments.centers = moments.means;
  return moments;
}

void OperatorStorage::add_correlations(const Reading& reading, ConstBlock vectors,
                                       Block out) const {
  Matrix spread(rows(), vectors.columns), product(columns(), vectors.columns);
  fill(spread.all(), 0);
  for (Index v = 0; v < out.columns; ++v) put(vectors.column(v), reading.rows, spread.column(v));
  transposed_(spread.all(), product.all());
  for (Index v = 0; v < out.columns; ++v) {
    add(-sum(vectors.column(v)), reading.centers, product.column(v));
    add(1, product.column(v), out.column(v));
  }
}

void OperatorStorage::add_product(const Reading& reading, ConstBlock coefficients,
                                  Block out) const {
  Matrix product(rows(), out.columns);
  forward_(coefficients, product.all());
  for (Index v = 0; v < out.columns; ++v) {
    const double shift = dot(reading.centers, coefficients.column(v));
    for (Index i = 0; i < out.rows; ++i) out(i, v) += product(reading.rows[i], v) - shift;
  }
}

std::unique_ptr<Columns> OperatorStorage::make_columns(const Reading& reading) const {
  const auto gather = [this, &reading](IndexView features, Block out) {
    read_columns(reading.rows, features, [&](Index slot, View x) {
      const Index j = features[slot];
      for (Index i = 0; i < out.rows; ++i) {
        out(i, slot) = (x[i] - reading.centers[j]) * reading.scales[j];
      }
    });
  };
  return std::make_unique<DenseColumns>(ssize(reading.rows), gather);
}

}  // namespace structsparse
