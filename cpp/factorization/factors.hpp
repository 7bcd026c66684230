#pragma once

#include "base/matrix.hpp"

namespace structsparse {

/// `rank` numbers for each of `count` rows or columns of a matrix, padded with zeros to whole
/// registers. As a block, each of them is a column, and each row is a vector over them.
class Factors {
 public:
  Factors() = default;
  /// Zeros.
  Factors(Index rank, Index count);

  Index rank() const { return rank_; }
  Index count() const { return count_; }
  Index width() const { return width_; }
  double* data() const { return data_.get(); }
  Block block() const { return {data(), rank_, count_, width_}; }
  /// With the padding.
  Span span(Index first, Index last) const {
    return {data() + first * width_, data() + last * width_};
  }
  Span span() const { return span(0, count_); }

  /// mixing·this, or mixingᵀ·this.
  Factors mixed(ConstBlock mixing, bool transposed = false) const;
  /// this·otherᵀ
  Matrix products_with(const Factors& other) const;
  /// These vectors, and then the other's.
  Factors stacked(const Factors& other) const;
  /// Takes out the span of the orthonormal `basis`.
  void deflate(const Factors& basis);
  /// Replaces the vectors with an orthonormal basis of their span, which may be fewer. Returns the
  /// old ones' coordinates, a column for each.
  Matrix orthonormalize();

 private:
  Buffer data_;
  Index rank_ = 0;
  Index count_ = 0;
  Index width_ = 0;
};

}  // namespace structsparse
