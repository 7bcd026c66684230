#include "factorization/ratings.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/parallel_sum.hpp"

namespace structsparse {
namespace {

// A band's factors stay in cache between the steps that are done to it. A row counts as this many
// cells.
constexpr Index kBandCells = 4096;
constexpr Index kCellsPerRow = 8;
constexpr Index kCellsPerPoll = 1 << 20;

}  // namespace

Ratings::Ratings(Index rows, Index columns, IndexView row_of, IndexView column_of, View values)
    : columns_(columns), starts_(rows + 2, 0), column_of_(values.size()), values_(values.size()) {
  require(columns <= INT32_MAX, "The shorter side of the matrix may be at most ", INT32_MAX);
  require(row_of.size() == values.size() && column_of.size() == values.size(),
          "The cells' arrays differ in length");
  for (Index e = 0; e < size(); ++e) {
    require(row_of[e] >= 0 && row_of[e] < rows && column_of[e] >= 0 && column_of[e] < columns,
            "A cell is outside the matrix");
    ++starts_[row_of[e] + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  const int threads = threads_for(10.0 * size());
  parallel_for(threads, threads, [&](Index thread) {
    const Index first = rows * thread / threads, last = rows * (thread + 1) / threads;
    for (Index e = 0; e < size(); ++e) {
      if (e % kCellsPerPoll == 0) poll_interrupt();
      if (row_of[e] < first || row_of[e] >= last) continue;
      const Index place = starts_[row_of[e] + 1]++;
      column_of_[place] = static_cast<std::int32_t>(column_of[e]);
      values_[place] = values[e];
    }
  });
  starts_.pop_back();
  bands_ = {0};
  for (Index i = 1; i <= rows; ++i) {
    const Index first = bands_.back();
    if (i == rows || starts_[i] - starts_[first] + kCellsPerRow * (i - first) >= kBandCells)
      bands_.push_back(i);
  }
}

std::pair<Index, Index> Ratings::find_repeat() const {
  Indices last_row(columns_, -1);
  for (Index i = 0; i < rows(); ++i) {
    for (Index e = starts_[i]; e < starts_[i + 1]; ++e) {
      if (std::exchange(last_row[column_of_[e]], i) == i) return {i, column_of_[e]};
    }
  }
  return {-1, -1};
}

void Ratings::for_each_band(Index width, Span total,
                            const std::function<void(const simd::Cells&, Span)>& visit) const {
  const double cost = (size() + kCellsPerRow * rows()) * (width + 10.0);
  sum_in_parallel(ssize(bands_) - 1, cost, as_block(total), [&](Index band, Block own) {
    visit({starts_.data(), column_of_.data(), bands_[band], bands_[band + 1]}, own.column(0));
  });
}

void Ratings::evaluate(const Factors& left, const Factors& right, Span out) const {
  for_each_band(left.width(), {}, [&](const simd::Cells& cells, Span) {
    simd::kernels().cell_products(cells, left.width(), left.data(), right.data(), out.data());
  });
}

Factors Ratings::multiply(View values, const Factors& right) const {
  Factors result(right.rank(), rows());
  for_each_band(right.width(), {}, [&](const simd::Cells& cells, Span) {
    simd::kernels().multiply_cells(cells, right.width(), values.data(),
                                   {.right = right.data(), .by_row = result.data()});
  });
  return result;
}

Factors Ratings::multiply_transposed(View values, const Factors& left) const {
  Factors result(left.rank(), columns_);
  for_each_band(left.width(), result.span(), [&](const simd::Cells& cells, Span total) {
    simd::kernels().multiply_cells(cells, left.width(), values.data(),
                                   {.left = left.data(), .by_column = total.data()});
  });
  return result;
}

Factors Ratings::multiply_normal(View values, const Factors& right) const {
  Factors result(right.rank(), columns_);
  for_each_band(right.width(), result.span(), [&](const simd::Cells& cells, Span total) {
    simd::kernels().multiply_cells(cells, right.width(), values.data(),
                                   {.right = right.data(), .by_column = total.data()});
  });
  return result;
}

}  // namespace structsparse
