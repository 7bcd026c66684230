#pragma once

#include <cstdint>
#include <functional>

#include "designs/columns.hpp"

namespace structsparse {

/// An entry reached through an index costs about as much as this many dense ones.
inline constexpr double kSparseEntryCost = 3;

class SparseColumns final : public Columns {
 public:
  /// Where a source writes a column's next entry. Rows are distinct and in any order.
  struct Writer {
    std::int32_t* row;
    double* value;

    void push(Index new_row, double new_value) {
      *row++ = static_cast<std::int32_t>(new_row);
      *value++ = new_value;
    }
  };
  /// Writes the standardised column of each listed feature.
  using Source = std::function<void(IndexView features, std::span<Writer> out)>;

  /// `counts` bounds the entries of each feature, and outlives this object.
  SparseColumns(Index rows, IndexView counts, Source source);

  Index size() const override { return ssize(columns_); }
  void append(IndexView features) override;
  void keep(IndexView slots) override;
  double cost(Index slot) const override;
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
  /// Entries are padded with zeros to a multiple of four, so that loops have no remainder.
  struct Column {
    std::int32_t* rows;
    double* values;
    Index count;
  };

  /// The columns of one `append`, side by side.
  struct Arena {
    Buffer rows;
    Buffer values;
  };

  /// One row's entries, by increasing slot.
  struct Row {
    std::vector<std::int32_t> slots;
    Vector values;
  };

  /// Room for columns of these lengths, in a new arena.
  std::vector<Writer> make_room(IndexView counts);
  template <class Use>
  auto with_entries(WeightedColumn column, Use use) const;
  double total_cost(IndexView slots) const;
  void map_one(ConstBlock matrix, WeightedColumn column, Span out) const;
  void update_rows() const;
  /// For a few columns on the left.
  void add_gram_by_dots(double factor, std::span<const WeightedColumn> left,
                        std::span<const WeightedColumn> right, Block out) const;

  Index rows_;
  IndexView counts_;
  Source source_;
  std::vector<Arena> arenas_;
  std::vector<Column> columns_;
  Index entries_ = 0;
  // The first `slots_in_rows_` columns again, by rows. Only Gram products need them.
  mutable std::vector<Row> by_row_;
  mutable Index slots_in_rows_ = 0;
  mutable Vector zeros_;  // between uses
};

}  // namespace structsparse
