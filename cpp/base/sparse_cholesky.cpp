#include "base/sparse_cholesky.hpp"

#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// About a millisecond.
constexpr double kEntriesPerPoll = 3e5;

}  // namespace

void SparseCholesky::reset(View diagonal) {
  diagonal_.assign(diagonal.begin(), diagonal.end());
  rows_.resize(std::max(rows_.size(), diagonal.size()));
  by_length_.resize(rows_.size());
  places_.resize(rows_.size(), 0);
  for (Index i = 0; i < ssize(diagonal); ++i) {
    rows_[i].clear();
    by_length_[i].clear();
  }
  order_.clear();
}

inline double& SparseCholesky::entry(std::vector<Entry>& row, Index column) {
  Index& place = places_[column];
  if (place >= ssize(row) || row[place].column != column) {
    place = ssize(row);
    row.push_back({column, 0});
  }
  return row[place].value;
}

void SparseCholesky::add(Index row, Index column, double value) {
  entry(rows_[row], column) += value;
}

void SparseCholesky::eliminate(Index pivot) {
  for (const auto [neighbor, link] : rows_[pivot]) {
    std::vector<Entry>& row = rows_[neighbor];
    *std::ranges::find(row, pivot, &Entry::column) = row.back();
    row.pop_back();
    for (Index place = 0; place < ssize(row); ++place) places_[row[place].column] = place;
    const double factor = link / diagonal_[pivot];
    for (const auto [column, value] : rows_[pivot])
      (column == neighbor ? diagonal_[neighbor] : entry(row, column)) -= factor * value;
    by_length_[ssize(row)].push_back(neighbor);
  }
}

bool SparseCholesky::factor(double& budget) {
  const Index size = ssize(diagonal_);
  for (Index i = 0; i < size; ++i) by_length_[ssize(rows_[i])].push_back(i);
  is_done_.assign(size, false);
  double next_poll = budget - kEntriesPerPoll;
  for (Index length = 0; ssize(order_) < size;) {
    if (by_length_[length].empty()) {
      ++length;
      continue;
    }
    const Index pivot = by_length_[length].back();
    by_length_[length].pop_back();
    if (is_done_[pivot] || ssize(rows_[pivot]) != length) continue;
    for (const Entry& each : rows_[pivot]) budget -= length + ssize(rows_[each.column]);
    // The pivot's neighbours now all meet, which alone will cost this much.
    if (budget < 0.5 * length * square(length)) return false;
    if (budget < next_poll) {
      poll_interrupt();
      next_poll = budget - kEntriesPerPoll;
    }
    eliminate(pivot);
    is_done_[pivot] = true;
    order_.push_back(pivot);
    length = std::max<Index>(length - 1, 0);
  }
  return true;
}

void SparseCholesky::solve(Span x) const {
  for (const Index pivot : order_) {
    x[pivot] /= diagonal_[pivot];
    for (const auto [column, value] : rows_[pivot]) x[column] -= value * x[pivot];
  }
  for (Index i = ssize(order_) - 1; i >= 0; --i) {
    double total = 0;
    for (const auto [column, value] : rows_[order_[i]]) total += value * x[column];
    x[order_[i]] -= total / diagonal_[order_[i]];
  }
}

}  // namespace structsparse
