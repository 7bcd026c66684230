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

/// The bytes of columns that may be gathered: if there is another way, and if there is none.
struct GatherLimits {
  double preferred = kInfinity;
  double most = kInfinity;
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

  virtual bool has_gram() const { return false; }
  /// If `has_gram`, the lower triangle of [X Y]ᵀ·diag(weights)·[X Y], with X standardised.
  virtual Matrix gram(const Reading&, View /*weights*/, ConstBlock /*y*/) const { return {}; }

  /// Other processes hold the matrix. Gathering any columns then costs a whole pass, and the
  /// functions below apply.
  virtual bool is_remote() const { return false; }
  virtual GatherLimits gather_limits() const { return {}; }
  virtual double gathered_bytes(const Reading&, IndexView /*features*/) const { return 0; }
  /// Like `make_columns`, for columns that stay where the matrix is.
  virtual std::unique_ptr<Columns> make_remote_columns(const Reading&) const { return nullptr; }

 private:
  Index rows_;
  Index columns_;
};

}  // namespace structsparse
