// Only a column that is stored in every row may need centring. Any other has a mean within √n of
// its spread, so it loses few digits, and solvers take its mean up in the intercept.
#include "designs/sparse_storage.hpp"

#include <mutex>
#include <utility>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/parallel_sum.hpp"
#include "designs/sparse_columns.hpp"

namespace structsparse {
namespace {

// Lines in one parallel task.
constexpr Index kBand = 256;
// A full column whose squared mean is less than this many variances loses under a digit as it is.
// One centred column adds a look-up for every entry to each pass over CSR.
constexpr double kLeastCenteredRatio = 50;

/// The weighted moments of one column's stored entries, taken about the first of them.
struct StoredMoments {
  double origin = 0, weight = 0, first = 0, second = 0;
  Index count = 0;

  void add(double value, double row_weight) {
    origin = count++ == 0 ? value : origin;
    const double weighted = row_weight * (value - origin);
    weight += row_weight;
    first += weighted;
    second += weighted * (value - origin);
  }
};

template <class Number, class Integer>
class SparseStorage final : public Storage {
 public:
  SparseStorage(Index rows, Index columns, const SparseLayout& layout)
      : Storage(rows, columns),
        row_major_(layout.row_major),
        starts_(static_cast<const Integer*>(layout.starts)),
        indices_(static_cast<const Integer*>(layout.indices)),
        values_(static_cast<const Number*>(layout.values)) {}

  /// Checks the indices. False if one is repeated.
  bool inspect(Index capacity) const {
    const Index length = row_major_ ? columns() : rows();
    Indices last_line;
    bool repeated = false;
    for (Index line = 0; line < lines(); ++line) {
      if (line % kBand == 0) poll_interrupt();
      const Index first = starts_[line], last = starts_[line + 1];
      require(0 <= first && first <= last && last <= capacity,
              "X is a broken sparse matrix: indptr decreases or runs past its data");
      if (first == last) continue;
      Integer is_unsorted = 0;
      for (Index e = first + 1; e < last; ++e) is_unsorted |= indices_[e] <= indices_[e - 1];
      if (!is_unsorted && indices_[first] >= 0 && indices_[last - 1] < length) continue;
      last_line.resize(length, -1);
      for (Index e = first; e < last; ++e) {
        const Index position = indices_[e];
        if (position < 0 || position >= length) [[unlikely]] {
          reject("X is a broken sparse matrix: index ", position, " is outside its shape");
        }
        repeated |= std::exchange(last_line[position], line) == line;
      }
    }
    return !repeated;
  }

  double cost() const override { return kSparseEntryCost * (starts_[lines()] + lines()); }

  Index vectors_per_pass() const override { return 8; }

  ColumnMoments moments(IndexView rows, View weights, bool) const override {
    std::vector<StoredMoments> stored(columns());
    if (row_major_) {
      for (Index i = 0; i < ssize(rows); ++i) {
        if (i % kBand == 0) poll_interrupt();
        for_entries(rows[i], [&](Index j, double value) { stored[j].add(value, weights[i]); });
      }
    } else {
      Vector spread(this->rows(), 0.0);
      put(weights, rows, spread);
      parallel_ranges(columns(), cost() / lines(), [&](Index first, Index last) {
        for (Index j = first; j < last; ++j) {
          StoredMoments column;
          for_entries(j, [&](Index i, double value) {
            if (spread[i] > 0) column.add(value, spread[i]);
          });
          stored[j] = column;
        }
      });
    }
    ColumnMoments moments{Vector(columns()), Vector(columns()), Vector(columns())};
    for (Index j = 0; j < columns(); ++j) {
      const auto [origin, weight, first, second, count] = stored[j];
      if (count == 0) continue;
      const bool is_full = count == ssize(rows);
      const double mean = origin + first / weight, share = is_full ? 1 : std::min(weight, 1.0);
      moments.means[j] = share * mean;
      moments.variances[j] =
          std::max(second - square(first) / weight, 0.0) + share * (1 - share) * square(mean);
      moments.centers[j] =
          is_full && square(mean) >= kLeastCenteredRatio * moments.variances[j] ? mean : 0;
    }
    return moments;
  }

  void add_correlations(const Reading& reading, ConstBlock vectors, Block out) const override {
    multiply(reading, vectors, out, true);
  }

  void add_product(const Reading& reading, ConstBlock coefficients, Block out) const override {
    multiply(reading, coefficients, out, false);
  }

  std::unique_ptr<Columns> make_columns(const Reading& reading) const override {
    return std::make_unique<SparseColumns>(
        ssize(reading.rows), counts(),
        [this, &reading](IndexView features, std::span<SparseColumns::Writer> out) {
          gather(reading, features, out);
        });
  }

 private:
  Index lines() const { return row_major_ ? rows() : columns(); }

  /// Each column's entries. Products do without them.
  IndexView counts() const {
    const std::lock_guard lock(counting_);
    if (!counts_.empty()) return counts_;
    counts_.assign(columns(), 0);
    if (row_major_) {
      for (Index e = starts_[0], last = starts_[rows()]; e < last; ++e) ++counts_[indices_[e]];
    } else {
      for (Index j = 0; j < columns(); ++j) counts_[j] = starts_[j + 1] - starts_[j];
    }
    return counts_;
  }

  template <class Visit>
  void for_entries(Index line, Visit visit) const {
    const Index last = starts_[line + 1];
    for (Index e = starts_[line]; e < last; ++e) visit(indices_[e], values_[e]);
  }

  void gather(const Reading& reading, IndexView features,
              std::span<SparseColumns::Writer> out) const {
    const Vector centers = take(reading.centers, features), scales = take(reading.scales, features);
    const auto push = [&](Index slot, Index i, double value) {
      out[slot].push(i, (value - centers[slot]) * scales[slot]);
    };
    if (!row_major_) {
      const Indices places = places_in(reading.rows, rows());
      for (Index slot = 0; slot < ssize(features); ++slot) {
        for_entries(features[slot], [&](Index row, double value) {
          if (places[row] >= 0) push(slot, places[row], value);
        });
      }
      return;
    }
    // List each row's wanted entries first, without a branch, from a table small enough for cache.
    const Indices slots = places_in(features, columns());
    std::vector<unsigned char> is_wanted(columns());
    for (const Index j : features) is_wanted[j] = 1;
    // Their values are too scattered for the processor to fetch by itself, so they are asked for a
    // row before they are used.
    Indices wanted(features.size() + 1), last_wanted(wanted.size());
    for (Index i = 0, last_count = 0; i <= ssize(reading.rows); ++i) {
      if (i % kBand == 0) poll_interrupt();
      Index count = 0;
      if (i < ssize(reading.rows)) {
        const Index last = starts_[reading.rows[i] + 1];
#pragma GCC unroll 4
        for (Index e = starts_[reading.rows[i]]; e < last; ++e) {
          wanted[count] = e;
          count += is_wanted[indices_[e]];
        }
      }
      for (const Index e : IndexView(wanted).first(count)) __builtin_prefetch(values_ + e);
      for (const Index e : IndexView(last_wanted).first(std::exchange(last_count, count)))
        push(slots[indices_[e]], i - 1, values_[e]);
      std::swap(wanted, last_wanted);
    }
  }

  void multiply(const Reading& reading, ConstBlock in, Block out, bool transposed) const {
    for (Index v = 0; v < out.columns; v += 8) {
      const Index width = std::min<Index>(8, out.columns - v);
      const ConstBlock from = in.block(0, v, in.rows, width);
      const Block to = out.block(0, v, out.rows, width);
      multiply_interleaved(reading, from, to, transposed);
    }
  }

  /// Interleaving the vectors lets each stored entry reach all of them in one cache line.
  void multiply_interleaved(const Reading& reading, ConstBlock in, Block out,
                            bool transposed) const {
    const int width = in.columns == 1 ? 1 : in.columns <= 4 ? 4 : 8;
    const auto place = [&](bool is_row, Index i) { return is_row ? reading.rows[i] : i; };
    const Index in_size = width * (transposed ? rows() : columns());
    const Index out_size = width * (transposed ? columns() : rows());
    const Buffer source = allocate(in_size), result = allocate(out_size);
    fill(Span(source.get(), in_size), 0);
    fill(Span(result.get(), out_size), 0);
    for (Index i = 0; i < in.rows; ++i) {
      for (Index v = 0; v < in.columns; ++v) source[place(transposed, i) * width + v] = in(i, v);
    }
    multiply_lines(reading, width, source.get(), {result.get(), size_t(out_size)}, transposed);
    for (Index i = 0; i < out.rows; ++i) {
      for (Index v = 0; v < out.columns; ++v)
        out(i, v) += result[place(!transposed, i) * width + v];
    }
  }

  void multiply_lines(const Reading& reading, int width, const double* in, Span out,
                      bool transposed) const {
    const Index count = row_major_ ? ssize(reading.rows) : columns();
    const Index bands = (count + kBand - 1) / kBand;
    const auto for_band = [&](Index band, auto visit) {
      for (Index i = band * kBand; i < std::min(count, (band + 1) * kBand); ++i) {
        const Index line = row_major_ ? reading.rows[i] : i, first = starts_[line];
        visit(line,
              simd::SparseLine{
                  indices_ + first, values_ + first, starts_[line + 1] - first,
                  sizeof(Integer) == 8, sizeof(Number) == 4, row_major_ ? 0 : reading.centers[line],
                  row_major_ && reading.is_centered ? reading.centers.data() : nullptr});
      }
    };
    if (transposed == row_major_) {
      sum_in_parallel(bands, cost(), as_block(out), [&](Index band, Block total) {
        for_band(band, [&](Index line, auto entries) {
          simd::kernels().scatter(entries, width, in + line * width, total.data);
        });
      });
      return;
    }
    parallel_for(bands, threads_for(cost()), [&](Index band) {
      for_band(band, [&](Index line, auto entries) {
        simd::kernels().collect(entries, width, in, &out[line * width]);
      });
    });
  }

  bool row_major_;
  const Integer* starts_;
  const Integer* indices_;
  const Number* values_;
  mutable std::mutex counting_;
  mutable Indices counts_;
};

template <class Number, class Integer>
std::shared_ptr<Storage> make(Index rows, Index columns, const SparseLayout& layout) {
  auto storage = std::make_shared<SparseStorage<Number, Integer>>(rows, columns, layout);
  return storage->inspect(layout.capacity) ? storage : nullptr;
}

}  // namespace

std::shared_ptr<Storage> make_sparse_storage(Index rows, Index columns,
                                             const SparseLayout& layout) {
  if (layout.single_precision) {
    return layout.long_indices ? make<float, std::int64_t>(rows, columns, layout)
                               : make<float, std::int32_t>(rows, columns, layout);
  }
  return layout.long_indices ? make<double, std::int64_t>(rows, columns, layout)
                             : make<double, std::int32_t>(rows, columns, layout);
}

}  // namespace structsparse
