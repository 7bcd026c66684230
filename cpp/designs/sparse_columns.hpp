#pragma once

#include <cstdint>
#include <functional>

#include "designs/columns.hpp"

namespace structsparse {

/// An entry reached through an index costs about as much as this many dense ones.
inline constexpr double kSparseEntryCost = 3;

/// One column's entries. Rows are distinct and in any order.
struct SparseVector {
  std::vector<std::int32_t> rows;
  Vector values;
};

class SparseColumns final : public Columns {
 public:
  /// Fills one empty vector for each listed feature with its standardised column.
  using Source = std::function<void(IndexView features, std::span<SparseVector> out)>;

  SparseColumns(Index rows, Source source) : rows_(rows), source_(std::move(source)) {}

  Index size() const override { return ssize(columns_); }
  void append(IndexView features) override;
  void keep(IndexView slots) override;
  double cost(Index slot) const override;
  double dot(WeightedColumn column, View v) const override;
  void add(double a, WeightedColumn column, Span v) const override;
  WeightedSums sums(Index slot, View weights) const override;
  void combine(IndexView slots, View factors, Span out) const override;
  void dots(IndexView slots, View v, Span out) const override;
  void map(ConstBlock matrix, WeightedColumn column, Span out) const override;
  void add_gram(double factor, std::span<const WeightedColumn> left,
                std::span<const WeightedColumn> right, Block out) const override;

 private:
  template <class Use>
  auto with_entries(WeightedColumn column, Use use) const;
  double total_cost(IndexView slots) const;

  Index rows_;
  Source source_;
  std::vector<SparseVector> columns_;
};

}  // namespace structsparse
