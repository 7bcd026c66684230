#pragma once

#include "designs/remote_storage.hpp"

namespace structsparse {

/// Columns that are too long to gather. Each call is a round trip, so they suit methods on the Gram
/// matrix, or at worst on products with all of them.
class RemoteColumns final : public Columns {
 public:
  using FeatureCost = std::function<double(Index feature)>;

  RemoteColumns(Index rows, FeatureCost cost, std::unique_ptr<HeldColumns> held)
      : rows_(rows), cost_(std::move(cost)), held_(std::move(held)) {}

  Index size() const override { return ssize(features_); }
  void append(IndexView features) override;
  void keep(IndexView slots) override;
  bool is_remote() const override { return true; }
  double cost(Index slot) const override { return cost_(features_[slot]) + kTripCost / size(); }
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
  /// Tells the host of any change in the columns. New ones take a pass over the matrix.
  const HeldColumns& held() const;

  Index rows_;
  FeatureCost cost_;
  std::unique_ptr<HeldColumns> held_;
  Indices features_;
  mutable bool is_current_ = false;
};

}  // namespace structsparse
