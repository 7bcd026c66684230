// A matrix that other processes hold in blocks. Every call is a round trip, which the host makes.
#pragma once

#include "designs/sparse_columns.hpp"
#include "designs/storage.hpp"

namespace structsparse {

/// The fixed cost of one round trip, in dense multiply-adds: about 20 ms.
inline constexpr double kTripCost = 4e7;

/// Standardised columns that stay with the blocks.
class HeldColumns {
 public:
  virtual ~HeldColumns() = default;

  /// Makes these features the columns, in this order.
  virtual void choose(IndexView features) = 0;
  /// out += columns·factors
  virtual void add_product(ConstBlock factors, Block out) const = 0;
  /// out += columnsᵀ·vectors
  virtual void add_correlations(ConstBlock vectors, Block out) const = 0;
  virtual std::vector<WeightedSums> sums(IndexView slots, View weights) const = 0;
  /// out(i, j) += factor·left[i]·right[j]
  virtual void add_gram(double factor, std::span<const WeightedColumn> left,
                        std::span<const WeightedColumn> right, Block out) const = 0;
};

/// Columns are gathered while they fit in `GatherLimits`, and are held in place beyond.
class RemoteStorage : public Storage {
 public:
  RemoteStorage(Index rows, Index columns, GatherLimits limits)
      : Storage(rows, columns), limits_(limits) {}

  Index vectors_per_pass() const override;
  bool is_remote() const override { return true; }
  GatherLimits gather_limits() const override { return limits_; }
  double gathered_bytes(const Reading& reading, IndexView features) const override;
  bool has_gram() const override { return counts().empty(); }
  std::unique_ptr<Columns> make_columns(const Reading& reading) const override;
  std::unique_ptr<Columns> make_remote_columns(const Reading& reading) const override;

 protected:
  /// The entries stored in each column, or nothing if the blocks are dense. Known after `moments`.
  virtual IndexView counts() const = 0;
  virtual void gather(const Reading& reading, IndexView features, Block out) const = 0;
  virtual void gather(const Reading& reading, IndexView features,
                      std::span<SparseColumns::Writer> out) const = 0;
  virtual std::unique_ptr<HeldColumns> hold(const Reading& reading) const = 0;

 private:
  /// The time to read a gathered column, in dense multiply-adds.
  double column_cost(const Reading& reading, Index feature) const;

  GatherLimits limits_;
};

}  // namespace structsparse
