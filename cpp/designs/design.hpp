#pragma once

#include "designs/storage.hpp"

namespace structsparse {

/// Solvers multiply squares of X by squares of y, so they reject data of an extreme size.
void require_moderate(const char* name, double size);

/// A stored matrix as a solver sees it: without its rows of zero weight, and standardised.
///
/// Centring only protects precision, and some columns go without. Solvers must not rely on it.
class Design {
 public:
  /// `weights` has one entry for each stored row. Rejects NaN and infinity in the rows that count.
  Design(std::shared_ptr<const Storage> storage, View weights, bool center, bool standardize);
  /// Some rows of `whole`, in increasing order, with their weights. They keep its scales and get
  /// centres of their own. There may be none.
  Design(const Design& whole, Indices rows, Vector weights, bool center);
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  Index rows() const { return ssize(reading_.rows); }
  Index columns() const { return storage_->columns(); }
  double cost() const { return storage_->cost(); }
  const Storage& storage() const { return *storage_; }
  const Reading& reading() const { return reading_; }
  /// The weights of the kept rows, scaled to sum to 1.
  View weights() const { return weights_; }

  /// out = Xᵀ·vectors, in one pass.
  void correlate(ConstBlock vectors, Block out) const;
  /// out += X·coefficients
  void add_product(ConstBlock coefficients, Block out) const;
  std::unique_ptr<Columns> make_columns() const { return storage_->make_columns(reading_); }
  std::unique_ptr<Columns> make_remote_columns() const {
    return storage_->make_remote_columns(reading_);
  }

 private:
  void normalize_weights();
  void set_centers(Vector centers, bool center);

  std::shared_ptr<const Storage> storage_;
  Reading reading_;
  Vector weights_;
};

}  // namespace structsparse
