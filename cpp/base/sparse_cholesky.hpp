#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// L·D·Lᵀ of a sparse positive definite matrix. The row with the fewest entries goes next, so
/// chains and trees get no fill. Its room is kept from one matrix to the next.
class SparseCholesky {
 public:
  struct Entry {
    Index column;
    double value;
  };

  /// Starts a matrix with nothing off this diagonal.
  void reset(View diagonal);
  /// Adds to an entry off the diagonal. The caller adds its mirror too, and ends one row before
  /// starting another.
  void add(Index row, Index column, double value);

  /// Takes the entries that it reads from `budget`. False if that runs out.
  bool factor(double& budget);
  void solve(Span x) const;

 private:
  /// The entry of the row in that column, or a new one. `places_` must be current for the row.
  double& entry(std::vector<Entry>& row, Index column);
  void eliminate(Index pivot);

  Vector diagonal_;
  /// Once a row is eliminated, it is its column of L·D.
  std::vector<std::vector<Entry>> rows_;
  Indices places_;  // of columns in the row at hand, and stale for the others
  Indices order_;
  std::vector<char> is_done_;
  std::vector<Indices> by_length_;  // rows, some of which have changed since
};

}  // namespace structsparse
