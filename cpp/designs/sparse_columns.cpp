#include "designs/sparse_columns.hpp"

#include "base/interrupt.hpp"
#include "base/parallel_sum.hpp"

namespace structsparse {
namespace {

// Columns that a Gram product spreads out at once: one cache line for each row.
constexpr Index kPanelWidth = 8;
// The fixed cost of starting on a column: a mispredicted loop and two cold cache lines.
constexpr double kColumnCost = 100;

}  // namespace

/// Calls `use(count, rows, value)`, where value(e) is the weighted entry in row rows[e].
template <class Use>
auto SparseColumns::with_entries(WeightedColumn column, Use use) const {
  const SparseVector& x = columns_[column.slot];
  const std::int32_t* rows = x.rows.data();
  const double *values = x.values.data(), *weights = column.weights;
  if (!weights) return use(ssize(x.rows), rows, [=](Index e) { return values[e]; });
  return use(ssize(x.rows), rows, [=](Index e) { return values[e] * weights[rows[e]]; });
}

void SparseColumns::append(IndexView features) {
  columns_.resize(size() + ssize(features));
  source_(features, std::span(columns_).last(features.size()));
}

void SparseColumns::keep(IndexView slots) {
  for (Index j = 0; j < ssize(slots); ++j) std::swap(columns_[j], columns_[slots[j]]);
  columns_.resize(slots.size());
}

double SparseColumns::cost(Index slot) const {
  return kColumnCost + kSparseEntryCost * ssize(columns_[slot].rows);
}

double SparseColumns::total_cost(IndexView slots) const {
  double total = 0;
  for (const Index slot : slots) total += cost(slot);
  return total;
}

double SparseColumns::dot(WeightedColumn column, View v) const {
  return with_entries(column, [v = v.data()](Index count, const std::int32_t* rows, auto value) {
    double totals[4] = {};
    Index e = 0;
    for (; e + 4 <= count; e += 4) {
      for (int part = 0; part < 4; ++part) totals[part] += value(e + part) * v[rows[e + part]];
    }
    for (; e < count; ++e) totals[0] += value(e) * v[rows[e]];
    return (totals[0] + totals[1]) + (totals[2] + totals[3]);
  });
}

void SparseColumns::add(double a, WeightedColumn column, Span v) const {
  with_entries(column, [a, v = v.data()](Index count, const std::int32_t* rows, auto value) {
#pragma GCC unroll 4
    for (Index e = 0; e < count; ++e) v[rows[e]] += a * value(e);
  });
}

WeightedSums SparseColumns::sums(Index slot, View weights) const {
  const SparseVector& x = columns_[slot];
  double first = 0, second = 0;
#pragma omp simd reduction(+ : first, second)
  for (Index e = 0; e < ssize(x.rows); ++e) {
    const double weighted = x.values[e] * weights[x.rows[e]];
    first += weighted;
    second += weighted * x.values[e];
  }
  return {first, second};
}

void SparseColumns::combine(IndexView slots, View factors, Span out) const {
  // Frequent columns arrive first, so each thread takes a comb of them and not a run.
  const Index parts = std::min<Index>(ssize(slots), 16);
  sum_in_parallel(parts, total_cost(slots), as_block(out), [&](Index part, Block total) {
    for (Index i = part; i < ssize(slots); i += parts) {
      if (factors[i] != 0) add(factors[i], {slots[i]}, total.column(0));
    }
  });
}

void SparseColumns::dots(IndexView slots, View v, Span out) const {
  constexpr Index kRun = 64;
  parallel_for((ssize(slots) + kRun - 1) / kRun, threads_for(total_cost(slots)), [&](Index run) {
    for (Index i = run * kRun; i < std::min(ssize(slots), (run + 1) * kRun); ++i) {
      out[i] = dot({slots[i]}, v);
    }
  });
}

void SparseColumns::map(ConstBlock matrix, WeightedColumn column, Span out) const {
  fill(out, 0);
  with_entries(column, [&](Index count, const std::int32_t* rows, auto value) {
    constexpr Index kRun = 64;
    const void* lines[kRun];
    double factors[kRun];
    for (Index first = 0; first < count; first += kRun) {
      const Index run = std::min(kRun, count - first);
      for (Index e = 0; e < run; ++e) {
        lines[e] = &matrix(0, rows[first + e]);
        factors[e] = value(first + e);
      }
      simd::kernels().combine({lines, false, run, matrix.rows, nullptr, nullptr}, factors, 0, 1,
                              out.data(), 0);
    }
  });
}

void SparseColumns::add_gram(double factor, std::span<const WeightedColumn> left,
                             std::span<const WeightedColumn> right, Block out) const {
  if (left.empty() || right.empty()) return;
  Vector spread(rows_ * kPanelWidth, 0.0);
  const auto write = [&](Index first, Index width, double scale) {
    for (Index j = 0; j < width; ++j) {
      with_entries(right[first + j], [&](Index count, const std::int32_t* rows, auto value) {
        for (Index e = 0; e < count; ++e) spread[rows[e] * kPanelWidth + j] = scale * value(e);
      });
    }
  };
  for (Index first = 0; first < ssize(right); first += kPanelWidth) {
    poll_interrupt();
    const Index width = std::min(kPanelWidth, ssize(right) - first);
    write(first, width, factor);
    parallel_ranges(ssize(left), cost(left[ssize(left) / 2].slot), [&](Index from, Index to) {
      for (Index i = from; i < to; ++i) {
        with_entries(left[i], [&](Index count, const std::int32_t* rows, auto value) {
          double totals[kPanelWidth] = {};
          for (Index e = 0; e < count; ++e) {
            const double x = value(e), *row = &spread[rows[e] * kPanelWidth];
#pragma omp simd
            for (Index j = 0; j < kPanelWidth; ++j) totals[j] += x * row[j];
          }
          for (Index j = 0; j < width; ++j) out(i, first + j) += totals[j];
        });
      }
    });
    write(first, width, 0);
  }
}

}  // namespace structsparse
