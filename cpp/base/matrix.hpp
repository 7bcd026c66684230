#pragma once

#include <cstdlib>
#include <functional>
#include <memory>

#include "base/vector.hpp"

namespace structsparse {

struct FreeMemory {
  void operator()(double* memory) const { std::free(memory); }
};
using Buffer = std::unique_ptr<double[], FreeMemory>;

/// Uninitialised, cache-aligned room for `count` numbers. Pages cost nothing until written.
Buffer allocate(Index count);

/// A view of column-major numbers.
template <class Number>
struct BlockOf {
  Number* data;
  Index rows;
  Index columns;
  Index stride;

  Number& operator()(Index row, Index column) const { return data[column * stride + row]; }
  std::span<Number> column(Index j) const { return {data + j * stride, data + j * stride + rows}; }
  BlockOf block(Index row, Index column, Index height, Index width) const {
    return {data + column * stride + row, height, width, stride};
  }
  operator BlockOf<const Number>() const { return {data, rows, columns, stride}; }
};
using Block = BlockOf<double>;
using ConstBlock = BlockOf<const double>;

/// `values` as `columns` equal columns, one after another.
inline Block as_block(Span values, Index columns = 1) {
  return {values.data(), ssize(values) / columns, columns, ssize(values) / columns};
}
inline ConstBlock as_const_block(View values, Index columns = 1) {
  return {values.data(), ssize(values) / columns, columns, ssize(values) / columns};
}

void fill(Block block, double value);
void copy(ConstBlock from, Block to);
void copy_transposed(ConstBlock from, Block to);
/// Copies the lower triangle into the upper.
void mirror_lower(Block block);

/// A column-major matrix that grows in amortised constant time per entry.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) { resize(rows, columns); }

  Matrix clone() const;

  /// Keeps the entries that remain. New entries are uninitialised.
  void resize(Index rows, Index columns);
  /// Keeps the listed columns, which are in increasing order.
  void keep_columns(IndexView kept);
  /// Keeps the listed rows and columns of a square matrix.
  void keep_symmetric(IndexView kept);
  /// Grows a symmetric matrix. `write(first, out)` fills the columns from `first` on, down to the
  /// diagonal's last entry among them: a panel at a time, unless `is_one_call`.
  void extend_symmetric(Index size, const std::function<void(Index, Block)>& write,
                        bool is_one_call = false);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Block all() { return {data_.get(), rows_, columns_, stride_}; }
  ConstBlock all() const { return {data_.get(), rows_, columns_, stride_}; }
  double& operator()(Index row, Index column) { return all()(row, column); }
  double operator()(Index row, Index column) const { return all()(row, column); }
  Span column(Index j) { return all().column(j); }
  View column(Index j) const { return all().column(j); }

 private:
  Buffer data_;
  Index rows_ = 0;
  Index columns_ = 0;
  Index stride_ = 0;
  Index capacity_ = 0;
};

Matrix zeros(Index rows, Index columns);

/// out += Σ factors[i]·column chosen[i], skipping zero factors.
void combine_columns(ConstBlock matrix, IndexView chosen, View factors, Span out);
/// out[i] = column chosen[i] · x
void dot_columns(ConstBlock matrix, IndexView chosen, View x, Span out);

}  // namespace structsparse
