#include "designs/sparse_columns.hpp"

#include <map>
#include <utility>

#include "base/errors.hpp"
#include "base/parallel_sum.hpp"

namespace structsparse {
namespace {

// The fixed cost of starting on a column: a mispredicted loop and two cold cache lines.
constexpr double kColumnCost = 60;
// Columns, or entries, that are taken together.
constexpr Index kRun = 16;

Index padded(Index count) { return (count + 3) / 4 * 4; }

}  // namespace

SparseColumns::SparseColumns(Index rows, IndexView counts, Source source)
    : rows_(rows), counts_(counts), source_(std::move(source)) {
  require(rows <= INT32_MAX, "A sparse X may have at most ", INT32_MAX, " rows");
}

/// Calls `use(count, rows, value)`, where value(e) is the weighted entry in row rows[e].
template <class Use>
auto SparseColumns::with_entries(WeightedColumn column, Use use) const {
  const auto [rows, values, count] = columns_[column.slot];
  const double* weights = column.weights;
  if (!weights) return use(count, rows, [values](Index e) { return values[e]; });
  return use(count, rows,
             [rows, values, weights](Index e) { return values[e] * weights[rows[e]]; });
}

std::vector<SparseColumns::Writer> SparseColumns::make_room(IndexView counts) {
  Index total = 0;
  for (const Index count : counts) total += padded(count);
  const Arena& arena = arenas_.emplace_back(Arena{allocate(total / 2), allocate(total)});
  std::vector<Writer> writers;
  Writer next{reinterpret_cast<std::int32_t*>(arena.rows.get()), arena.values.get()};
  for (const Index count : counts) {
    writers.push_back(next);
    next = {next.row + padded(count), next.value + padded(count)};
  }
  return writers;
}

void SparseColumns::append(IndexView features) {
  const std::vector<Writer> starts = make_room(take(counts_, features));
  std::vector<Writer> ends = starts;
  source_(features, ends);
  for (Index j = 0; j < ssize(features); ++j) {
    while ((ends[j].row - starts[j].row) % 4 != 0) ends[j].push(0, 0);
    columns_.push_back({starts[j].row, starts[j].value, ends[j].row - starts[j].row});
    entries_ += columns_.back().count;
  }
}

void SparseColumns::keep(IndexView slots) {
  const Indices new_slots = places_in(slots, size());
  for (Row& row : by_row_) {
    Index count = 0;
    for (Index e = 0; e < ssize(row.slots); ++e) {
      row.values[count] = row.values[e];
      row.slots[count] = static_cast<std::int32_t>(new_slots[row.slots[e]]);
      count += row.slots[count] >= 0;
    }
    row.slots.resize(count);
    row.values.resize(count);
  }
  slots_in_rows_ = std::ranges::lower_bound(slots, slots_in_rows_) - slots.begin();

  columns_ = take(columns_, slots);
  Indices counts;
  for (const Column& column : columns_) counts.push_back(column.count);
  entries_ = std::reduce(counts.begin(), counts.end());
  const std::vector<Arena> old = std::exchange(arenas_, {});
  const std::vector<Writer> room = make_room(counts);
  for (Index j = 0; j < size(); ++j) {
    std::copy_n(std::exchange(columns_[j].rows, room[j].row), counts[j], room[j].row);
    std::copy_n(std::exchange(columns_[j].values, room[j].value), counts[j], room[j].value);
  }
}

double SparseColumns::cost(Index slot) const {
  return kColumnCost + kSparseEntryCost * columns_[slot].count;
}

double SparseColumns::gram_cost() const {
  // Each entry meets half of its row. Rows differ in length, which about doubles that on text.
  return kSparseEntryCost * entries_ * (10 + 1.0 * entries_ / rows_) + 2 * square(size());
}

double SparseColumns::total_cost(IndexView slots) const {
  Index entries = 0;
  for (const Index slot : slots) entries += columns_[slot].count;
  return kColumnCost * ssize(slots) + kSparseEntryCost * entries;
}

double SparseColumns::dot(WeightedColumn column, View v) const {
  // Sweeps go in order, but skip too many columns for the processor to see that.
  const Column& coming = columns_[std::min(column.slot + 8, size() - 1)];
  __builtin_prefetch(coming.rows);
  __builtin_prefetch(coming.values);
  __builtin_prefetch(coming.values + 8);
  return with_entries(column, [v = v.data()](Index count, const std::int32_t* rows, auto value) {
    double totals[4] = {};
    for (Index e = 0; e < count; e += 4) {
      for (int part = 0; part < 4; ++part) totals[part] += value(e + part) * v[rows[e + part]];
    }
    return (totals[0] + totals[1]) + (totals[2] + totals[3]);
  });
}

void SparseColumns::add(double a, WeightedColumn column, Span v) const {
  with_entries(column, [a, v = v.data()](Index count, const std::int32_t* rows, auto value) {
    for (Index e = 0; e < count; e += 4) {
      for (int part = 0; part < 4; ++part) v[rows[e + part]] += a * value(e + part);
    }
  });
}

std::vector<WeightedSums> SparseColumns::sums(IndexView slots, View weights) const {
  std::vector<WeightedSums> all;
  for (const Index slot : slots) {
    const Column& x = columns_[slot];
    double first = 0, second = 0;
#pragma omp simd reduction(+ : first, second)
    for (Index e = 0; e < x.count; ++e) {
      const double weighted = x.values[e] * weights[x.rows[e]];
      first += weighted;
      second += weighted * x.values[e];
    }
    all.push_back({first, second});
  }
  return all;
}

void SparseColumns::combine(IndexView slots, View factors, Span out) const {
  Indices used(slots.size() + 1);
  Index count = 0, entries = 0;
  for (Index i = 0; i < ssize(slots); ++i) {
    used[count] = i;
    count += factors[i] != 0;
    entries += (factors[i] != 0) * columns_[slots[i]].count;
  }
  // Each part takes every so many columns, as the frequent ones arrive first.
  const double total = kColumnCost * count + kSparseEntryCost * entries;
  const Index parts = total < kParallelCost ? 1 : std::max<Index>(max_threads(), total / 2e7);
  sum_in_parallel(parts, total, as_block(out), [&](Index part, Block sum) {
    for (Index first = part * kRun; first < count; first += parts * kRun) {
      for (Index i = first; i < std::min(first + kRun, count); ++i)
        add(factors[used[i]], {slots[used[i]]}, sum.column(0));
    }
  });
}

void SparseColumns::dots(IndexView slots, View v, Span out) const {
  parallel_for((ssize(slots) + kRun - 1) / kRun, threads_for(total_cost(slots)), [&](Index run) {
    for (Index i = run * kRun; i < std::min(ssize(slots), (run + 1) * kRun); ++i) {
      out[i] = dot({slots[i]}, v);
    }
  });
}

void SparseColumns::combine_all(ConstBlock factors, Block out) const {
  fill(out, 0);
  const Indices all = index_range(0, size());
  for (Index v = 0; v < out.columns; ++v) combine(all, factors.column(v), out.column(v));
}

void SparseColumns::dots_all(ConstBlock vectors, Block out) const {
  const Indices all = index_range(0, size());
  for (Index v = 0; v < out.columns; ++v) dots(all, vectors.column(v), out.column(v));
}

void SparseColumns::map(ConstBlock matrix, IndexView slots, View weights, Block out) const {
  parallel_for(ssize(slots), threads_for(total_cost(slots) * matrix.rows / 4),
               [&](Index j) { map_one(matrix, {slots[j], weights.data()}, out.column(j)); });
}

void SparseColumns::map_one(ConstBlock matrix, WeightedColumn column, Span out) const {
  fill(out, 0);
  with_entries(column, [&](Index count, const std::int32_t* rows, auto value) {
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

void SparseColumns::update_rows() const {
  by_row_.resize(rows_);
  const std::span<const Column> fresh = std::span(columns_).subspan(slots_in_rows_);
  if (fresh.empty()) return;
  Indices counts(rows_, 0);
  for (const auto [rows, values, count] : fresh) {
    for (Index e = 0; e < count; ++e) counts[rows[e]] += values[e] != 0;
  }
  std::vector<Writer> writers(rows_);
  for (Index i = 0; i < rows_; ++i) {
    auto& [slots, values] = by_row_[i];
    const Index old = ssize(slots);
    slots.resize(old + counts[i]);
    values.resize(old + counts[i]);
    writers[i] = {slots.data() + old, values.data() + old};
  }
  for (const auto [rows, values, count] : fresh) {
    for (Index e = 0; e < count; ++e) {
      if (values[e] != 0) writers[rows[e]].push(slots_in_rows_, values[e]);
    }
    ++slots_in_rows_;
  }
}

void SparseColumns::add_gram_by_dots(double factor, std::span<const WeightedColumn> left,
                                     std::span<const WeightedColumn> right, Block out) const {
  zeros_.resize(rows_, 0.0);
  for (Index j = 0; j < ssize(right); ++j) {
    add(factor, right[j], zeros_);
    for (Index i = 0; i < ssize(left); ++i) out(i, j) += dot(left[i], zeros_);
    const Column& x = columns_[right[j].slot];
    for (Index e = 0; e < x.count; ++e) zeros_[x.rows[e]] = 0;
  }
}

/// A column's products with all the others are the sum of the rows that it touches.
void SparseColumns::add_gram(double factor, std::span<const WeightedColumn> left,
                             std::span<const WeightedColumn> right, Block out) const {
  std::map<const double*, Indices> by_weights;
  std::int32_t limit = 0;
  for (Index i = 0; i < ssize(left); ++i) {
    by_weights[left[i].weights].push_back(i);
    limit = std::max<Index>(limit, left[i].slot + 1);
  }
  double left_cost = 0, right_cost = 0;
  for (const WeightedColumn& column : left) left_cost += cost(column.slot);
  for (const WeightedColumn& column : right) right_cost += cost(column.slot);
  if (left_cost * ssize(right) < right_cost * ssize(by_weights) * (1 + 0.5 * entries_ / rows_)) {
    return add_gram_by_dots(factor, left, right, out);
  }
  update_rows();
  parallel_for(ssize(right), threads_for(gram_cost() * ssize(right) / size()), [&](Index j) {
    Vector products(limit);
    for (const auto& [weights, positions] : by_weights) {
      fill(products, 0);
      with_entries(right[j], [&](Index count, const std::int32_t* rows, auto value) {
        for (Index e = 0; e < count; ++e) {
          const Row &row = by_row_[rows[e]], &coming = by_row_[rows[std::min(e + 3, count - 1)]];
          __builtin_prefetch(&by_row_[rows[std::min(e + 8, count - 1)]]);
          __builtin_prefetch(coming.slots.data());
          __builtin_prefetch(coming.values.data());
          const double x = value(e) * (weights ? weights[rows[e]] : 1), *values = row.values.data();
          for (const std::int32_t slot : row.slots) {
            if (slot >= limit) break;
            products[slot] += x * *values++;
          }
        }
      });
      for (const Index i : positions) out(i, j) += factor * products[left[i].slot];
    }
  });
}

}  // namespace structsparse
