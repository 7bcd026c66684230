#pragma once

#include <optional>

#include "base/matrix.hpp"

namespace structsparse {

/// A stored column, times one weight per row unless `weights` is null.
struct WeightedColumn {
  Index slot;
  const double* weights = nullptr;
};

/// Σ weights·x and Σ weights·x².
struct WeightedSums {
  double first = 0;
  double second = 0;
};

/// What sweeps and gradient steps do with columns.
class ColumnProducts {
 public:
  virtual ~ColumnProducts() = default;

  virtual double dot(WeightedColumn column, View v) const = 0;
  /// v += a·column
  virtual void add(double a, WeightedColumn column, Span v) const = 0;
  /// out += Σ factors[i]·column slots[i]
  virtual void combine(IndexView slots, View factors, Span out) const = 0;
  /// out[i] = column slots[i] · v
  virtual void dots(IndexView slots, View v, Span out) const = 0;
};

/// Columns gathered from a design, standardised, in double precision. Slots count from 0 in the
/// order of arrival.
class Columns : public ColumnProducts {
 public:
  virtual Index size() const = 0;
  virtual void append(IndexView features) = 0;
  /// Keeps the listed slots, which are in increasing order, and renumbers them.
  virtual void keep(IndexView slots) = 0;

  /// The time to read one column, in dense multiply-adds.
  virtual double cost(Index slot) const = 0;
  /// The time to compute half of the Gram matrix of all the columns.
  virtual double gram_cost() const = 0;

  /// The columns to seven digits or more, in whichever form is read fastest.
  virtual const ColumnProducts& rough() const { return *this; }
  /// All the columns, if they are dense.
  virtual std::optional<ConstBlock> block() const { return std::nullopt; }
  /// Every call is a round trip to other processes.
  virtual bool is_remote() const { return false; }

  /// out = columns·factors
  virtual void combine_all(ConstBlock factors, Block out) const = 0;
  /// out = columnsᵀ·vectors
  virtual void dots_all(ConstBlock vectors, Block out) const = 0;
  virtual std::vector<WeightedSums> sums(IndexView slots, View weights) const = 0;
  /// out = matrix·diag(weights)·columns, for a matrix with few rows.
  virtual void map(ConstBlock matrix, IndexView slots, View weights, Block out) const = 0;
  /// out(i, j) += factor·left[i]·right[j]
  virtual void add_gram(double factor, std::span<const WeightedColumn> left,
                        std::span<const WeightedColumn> right, Block out) const = 0;
};

}  // namespace structsparse
