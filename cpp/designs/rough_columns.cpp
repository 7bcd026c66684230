#include "designs/rough_columns.hpp"

namespace structsparse {

BlockOf<const float> RoughColumns::values() const {
  const ConstBlock pairs = pairs_.all();
  return {reinterpret_cast<const float*>(pairs.data), rows_, pairs.columns, 2 * pairs.stride};
}

bool RoughColumns::extend(ConstBlock exact) {
  for (Index j = pairs_.columns(); j < exact.columns; ++j) {
    const double size = max_magnitude(exact.column(j));
    if (size > 1e30 || (size > 0 && size < 1e-30)) return false;
    pairs_.resize(pairs_.rows(), j + 1);
    std::ranges::copy(exact.column(j), reinterpret_cast<float*>(pairs_.column(j).data()));
  }
  return true;
}

double RoughColumns::dot(WeightedColumn column, View v) const {
  return simd::kernels().single_dot(&values()(0, column.slot), column.weights, v.data(), rows_);
}

void RoughColumns::add(double a, WeightedColumn column, Span v) const {
  simd::kernels().single_add(a, &values()(0, column.slot), column.weights, v.data(), rows_);
}

void RoughColumns::combine(IndexView slots, View factors, Span out) const {
  combine_columns(values(), slots, factors, out);
}

void RoughColumns::dots(IndexView slots, View v, Span out) const {
  dot_columns(values(), slots, v, out);
}

}  // namespace structsparse
