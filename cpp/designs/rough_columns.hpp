#pragma once

#include "designs/columns.hpp"

namespace structsparse {

/// A copy of dense columns in single precision, which is read twice as fast. For one thread's use.
class RoughColumns final : public ColumnProducts {
 public:
  explicit RoughColumns(Index rows);

  /// Copies the columns that `exact` has gained. False if they are beyond the range of a float.
  bool extend(ConstBlock exact);
  /// Follows `Columns::keep`.
  void keep(IndexView slots) { pairs_.keep_columns(places_below(slots, pairs_.columns())); }

  double dot(WeightedColumn column, View v) const override;
  void add(double a, WeightedColumn column, Span v) const override;
  void combine(IndexView slots, View factors, Span out) const override;
  void dots(IndexView slots, View v, Span out) const override;

 private:
  const float* line(Index slot) const {
    return reinterpret_cast<const float*>(pairs_.column(slot).data());
  }
  float* room() const { return reinterpret_cast<float*>(room_.get()); }

  Index rows_;
  Index padded_rows_;
  Matrix pairs_;  // each entry holds two floats
  Buffer room_;   // for one line
  mutable std::vector<const float*> lines_;
  mutable std::vector<float> factors_;
};

}  // namespace structsparse
