#pragma once

#include <memory>

#include "designs/columns.hpp"

namespace structsparse {

/// How a stored matrix is read: its listed rows, as (x − center)·scale in each column.
struct Reading {
  Indices rows;
  Vector centers;
  Vector scales;
  bool is_centered = false;
};

/// Weighted statistics of each column. A constant column has exactly its value and variance 0.
struct ColumnMoments {
  Vector means;
  Vector variances;
  /// The mean where a reader can subtract it, else 0.
  Vector centers;
};

/// A user's matrix, read where it lies and never written. Safe to share between threads.
class Storage {
 public:
  Storage(Index rows, Index columns) : rows_(rows), columns_(columns) {}
  virtual ~Storage() = default;

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  /// The time of one pass over the matrix, in dense multiply-adds.
  virtual double cost() const { return 1.0 * rows_ * columns_; }
  /// How many vectors a pass serves for not much more than the time of one.
  virtual Index vectors_per_pass() const { return simd::kMaxVectors; }

  /// `weights` has one entry for each listed row, and sums to 1. A column with a NaN or an infinity
  /// gets a mean that is not finite. The variances may be left empty unless `with_variances`.
  virtual ColumnMoments moments(IndexView rows, View weights, bool with_variances) const = 0;
  /// out += Xᵀ·vectors, with X centred but not scaled.
  virtual void add_correlations(const Reading& reading, ConstBlock vectors, Block out) const = 0;
  /// out += X·coefficients, with X centred but not scaled.
  virtual void add_product(const Reading& reading, ConstBlock coefficients, Block out) const = 0;
  /// An empty set of columns, which refers to this storage and to `reading`.
  virtual std::unique_ptr<Columns> make_columns(const Reading& reading) const = 0;

 private:
  Index rows_;
  Index columns_;
};

}  // namespace structsparse
