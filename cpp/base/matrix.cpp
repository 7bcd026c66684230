#include "base/matrix.hpp"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "base/parallel.hpp"

namespace structsparse {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = 2 << 20;
// 256 MB.
constexpr Index kGenerousSize = 1 << 25;
// Pointers handed to one kernel call.
constexpr Index kColumnsPerCall = 64;

Index grown(Index capacity, Index needed, Index factor) {
  return needed <= capacity ? capacity : std::max(needed, factor * capacity);
}

}  // namespace

Buffer allocate(Index count) {
  const std::size_t bytes = std::max<Index>(count, 1) * sizeof(double);
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  const std::size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Faulting in small pages costs more than filling them.
  if (alignment == kHugePage) madvise(memory, rounded, MADV_HUGEPAGE);
#endif
  return Buffer(static_cast<double*>(memory));
}

void fill(Block block, double value) {
  for (Index j = 0; j < block.columns; ++j) fill(block.column(j), value);
}

void copy(ConstBlock from, Block to) {
  for (Index j = 0; j < from.columns; ++j) copy(from.column(j), to.column(j));
}

void copy_transposed(ConstBlock from, Block to) {
  constexpr Index kBand = 16;
  for (Index first = 0; first < from.columns; first += kBand) {
    const Index last = std::min(first + kBand, from.columns);
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = first; j < last; ++j) to(j, i) = from(i, j);
    }
  }
}

void mirror_lower(Block block) {
  constexpr Index kBand = 16;
  for (Index first = 0; first < block.columns; first += kBand) {
    const Index last = std::min(first + kBand, block.columns);
    for (Index j = first; j < block.columns; ++j) {
      for (Index i = first; i < std::min(last, j); ++i) block(i, j) = block(j, i);
    }
  }
}

Matrix Matrix::clone() const {
  Matrix result(rows_, columns_);
  copy(all(), result.all());
  return result;
}

void Matrix::resize(Index rows, Index columns) {
  if (rows > stride_ || columns > capacity_ || !data_) {
    // An odd number of cache lines keeps a row's entries out of one another's cache sets.
    const Index stride =
        rows > stride_ || !data_ ? (grown(stride_, rows, 2) + 7) / 8 * 8 | 8 : stride_;
    // Spare columns are never touched, so they are free until they exhaust what may be reserved.
    const bool is_generous = stride == stride_ && stride * capacity_ < kGenerousSize;
    const Index capacity = grown(capacity_, columns, is_generous ? 6 : 2);
    Buffer data = allocate(stride * capacity);
    if (data_) {
      const Block kept = all().block(0, 0, std::min(rows, rows_), std::min(columns, columns_));
      copy(kept, Block{data.get(), kept.rows, kept.columns, stride});
    }
    data_ = std::move(data);
    stride_ = stride;
    capacity_ = capacity;
  }
  rows_ = rows;
  columns_ = columns;
}

void Matrix::keep_columns(IndexView kept) {
  for (Index j = 0; j < ssize(kept); ++j) {
    if (kept[j] != j) copy(column(kept[j]), column(j));
  }
  columns_ = ssize(kept);
}

void Matrix::keep_symmetric(IndexView kept) {
  for (Index j = 0; j < ssize(kept); ++j) {
    const View from = column(kept[j]);
    const Span to = column(j);
    for (Index i = 0; i < ssize(kept); ++i) to[i] = from[kept[i]];
  }
  resize(ssize(kept), ssize(kept));
}

void Matrix::extend_symmetric(Index size, const std::function<void(Index, Block)>& write,
                              bool is_one_call) {
  const Index old = rows_;
  resize(size, size);
  // Panels stop at the diagonal. Narrow ones waste less beyond it, wide ones multiply faster.
  const Index panel = is_one_call ? size : std::clamp<Index>(size / 64 * 16, 48, 192);
  for (Index first = old; first < size; first += panel) {
    const Index width = std::min(panel, size - first);
    write(first, all().block(0, first, first + width, width));
    copy_transposed(all().block(0, first, first, width), all().block(first, 0, width, first));
  }
}

Matrix zeros(Index rows, Index columns) {
  Matrix result(rows, columns);
  fill(result.all(), 0);
  return result;
}

void combine_columns(ConstBlock matrix, IndexView chosen, View factors, Span out) {
  parallel_ranges(matrix.rows, ssize(chosen), [&](Index first, Index last) {
    const void* lines[kColumnsPerCall];
    double used[kColumnsPerCall];
    for (Index i = 0; i < ssize(chosen);) {
      Index count = 0;
      for (; i < ssize(chosen) && count < kColumnsPerCall; ++i) {
        lines[count] = &matrix(first, chosen[i]);
        used[count] = factors[i];
        count += factors[i] != 0;
      }
      simd::kernels().combine({lines, false, count, last - first, nullptr, nullptr}, used, 0, 1,
                              &out[first], 0);
    }
  });
}

void dot_columns(ConstBlock matrix, IndexView chosen, View x, Span out) {
  fill(out, 0);
  parallel_ranges(ssize(chosen), matrix.rows, [&](Index first, Index last) {
    const void* lines[kColumnsPerCall];
    for (Index start = first; start < last; start += kColumnsPerCall) {
      const Index count = std::min(kColumnsPerCall, last - start);
      for (Index i = 0; i < count; ++i) lines[i] = matrix.column(chosen[start + i]).data();
      simd::kernels().dots({lines, false, count, matrix.rows, nullptr, nullptr}, x.data(), 0, 1,
                           &out[start], 0);
    }
  });
}

}  // namespace structsparse
