#pragma once

#include <functional>

#include "designs/rough_columns.hpp"

namespace structsparse {

class DenseColumns : public Columns {
 public:
  /// Writes the standardised columns of the listed features.
  using Source = std::function<void(IndexView features, Block out)>;

  DenseColumns(Index rows, Source source)
      : values_(rows, 0), rough_(rows), source_(std::move(source)) {}

  Index size() const override { return values_.columns(); }
  void append(IndexView features) override;
  void keep(IndexView slots) override;
  const ColumnProducts& rough() const override;
  std::optional<ConstBlock> block() const override { return values_.all(); }
  double cost(Index) const override { return values_.rows(); }
  double gram_cost() const override;
  double dot(WeightedColumn column, View v) const override;
  void add(double a, WeightedColumn column, Span v) const override;
  void combine(IndexView slots, View factors, Span out) const override;
  void dots(IndexView slots, View v, Span out) const override;
  void combine_all(ConstBlock factors, Block out) const override;
  void dots_all(ConstBlock vectors, Block out) const override;
  std::vector<WeightedSums> sums(IndexView slots, View weights) const override;
  void map(ConstBlock matrix, IndexView slots, View weights, Block out) const override;
  void add_gram(double factor, std::span<const WeightedColumn> left,
                std::span<const WeightedColumn> right, Block out) const override;

 private:
  /// Some rows of the weighted columns: where they lie if they are side by side, else in `room`.
  ConstBlock panel(std::span<const WeightedColumn> columns, Index first_row, Index rows,
                   Matrix& room) const;

  Matrix values_;
  mutable RoughColumns rough_;
  Source source_;
  mutable Matrix left_room_;
  mutable Matrix right_room_;
};

}  // namespace structsparse
