#pragma once

#include "designs/columns.hpp"

namespace structsparse {

/// A copy of dense columns in single precision. Sums are still taken in double precision.
class RoughColumns final : public ColumnProducts {
 public:
  explicit RoughColumns(Index rows) : rows_(rows), pairs_((rows + 1) / 2, 0) {}

  /// Copies the columns that `exact` has gained. False if they are beyond the range of a float.
  bool extend(ConstBlock exact);
  /// Follows `Columns::keep`.
  void keep(IndexView slots) { pairs_.keep_columns(places_below(slots, pairs_.columns())); }

  double dot(WeightedColumn column, View v) const override;
  void add(double a, WeightedColumn column, Span v) const override;
  void combine(IndexView slots, View factors, Span out) const override;
  void dots(IndexView slots, View v, Span out) const override;

 private:
  BlockOf<const float> values() const;

  Index rows_;
  Matrix pairs_;  // each entry holds two floats
};

}  // namespace structsparse
