#include "designs/dense_storage.hpp"

#include <cstring>

#include "base/blas.hpp"
#include "base/parallel_sum.hpp"
#include "designs/dense_columns.hpp"

namespace structsparse {
namespace {

// A tile stays in the second-level cache while several groups of vectors are multiplied with it.
constexpr Index kTileLength = 2048;
constexpr Index kTileNumbers = 32768;
constexpr Index kMaxTileLines = 1024;
// From this many vectors, centring a squarer tile and handing it to BLAS is faster.
constexpr Index kLeastBlasVectors = 16;
constexpr Index kBlasTileLength = 256;
// Two strips of this many rows fit in the first-level cache.
constexpr Index kGramRows = 128;
// More would push the rows in use out of the second-level cache.
constexpr Index kMostFetchedBytes = 300'000;

/// `values`, one row for each listed row, among `size` rows of zeros. A view if there are no
/// others.
ConstBlock spread_rows(ConstBlock values, IndexView rows, Index size, Matrix& room) {
  if (values.rows == size) return values;
  room.resize(size, values.columns);
  fill(room.all(), 0);
  for (Index v = 0; v < values.columns; ++v) put(values.column(v), rows, room.column(v));
  return room.all();
}

/// What the kernel `combine`, or else `dots`, does, for any number of vectors.
void multiply_lines(const simd::Lines& lines, bool combines, const double* factors,
                    Index factor_stride, Index vectors, double* out, Index out_stride) {
  if (vectors < kLeastBlasVectors) {
    const auto kernel = combines ? simd::kernels().combine : simd::kernels().dots;
    for (Index v = 0; v < vectors; v += simd::kMaxVectors) {
      kernel(lines, factors + v * factor_stride, factor_stride,
             std::min<Index>(simd::kMaxVectors, vectors - v), out + v * out_stride, out_stride);
    }
    return;
  }
  thread_local Matrix tile;
  tile.resize(lines.length, lines.count);
  simd::kernels().copy_lines(lines, tile.all().data, tile.all().stride);
  blas::multiply(1, tile.all(), combines ? blas::Form::plain : blas::Form::transposed,
                 {factors, combines ? lines.count : lines.length, vectors, factor_stride},
                 blas::Form::plain, 1,
                 {out, combines ? lines.length : lines.count, vectors, out_stride});
}

/// Points each line to a copy of its elements as doubles, which lasts until this thread's next
/// call.
void convert_lines(const DenseStorage::Layout& layout, std::span<const void*> lines, Index length) {
  thread_local Vector room;
  room.resize(lines.size() * length);
  for (Index i = 0; i < ssize(lines); ++i) {
    layout.reader(static_cast<const char*>(lines[i]), layout.step, length, &room[i * length]);
    lines[i] = &room[i * length];
  }
}

}  // namespace

struct DenseStorage::Tile {
  simd::Lines lines;
  Index first_row;
  Index first_column;
};

Index DenseStorage::covered_rows(IndexView rows) const {
  return layout_.row_major ? ssize(rows) : this->rows();
}

/// Calls `visit(tile, out)` on every tile. `out` has a row for each of the matrix's columns, or for
/// each covered row, and calls that run together never share its entries.
template <class Visit>
void DenseStorage::for_each_tile(IndexView rows, const double* centers, Block out,
                                 bool out_by_column, Visit visit) const {
  const bool row_major = layout_.row_major;
  const Index lines = row_major ? ssize(rows) : columns();
  const Index length = row_major ? columns() : this->rows();
  const Index longest = out.columns < kLeastBlasVectors ? kTileLength : kBlasTileLength;
  const Index pieces = (length + longest - 1) / longest;
  const Index tile_length = ((length + pieces - 1) / pieces + 15) / 16 * 16;
  const Index tile_lines = std::min(kMaxTileLines, kTileNumbers / tile_length / 8 * 8);

  const auto visit_band = [&](Index band, Block band_out) {
    const Index first_line = band * tile_lines, count = std::min(tile_lines, lines - first_line);
    for (Index first = 0; first < length; first += tile_length) {
      const Index size = std::min(tile_length, length - first);
      const void* starts[kMaxTileLines];
      for (Index i = 0; i < count; ++i) {
        const Index line = row_major ? rows[first_line + i] : first_line + i;
        starts[i] = static_cast<const char*>(layout_.data) + line * layout_.stride + first * step();
      }
      if (layout_.reader) convert_lines(layout_, {starts, std::size_t(count)}, size);
      Tile tile{{starts, layout_.single_precision, count, size, nullptr, nullptr},
                row_major ? first_line : first,
                row_major ? first : first_line};
      if (centers) {
        (row_major ? tile.lines.position_centers : tile.lines.line_centers) =
            centers + tile.first_column;
      }
      visit(tile, band_out);
    }
  };
  const Index bands = (lines + tile_lines - 1) / tile_lines;
  const double band_cost = tile_lines * length * (1 + out.columns / 4.0);
  if (out_by_column == row_major) return sum_in_parallel(bands, bands * band_cost, out, visit_band);
  parallel_ranges(bands, band_cost, [&](Index first, Index last) {
    for (Index band = first; band < last; ++band) visit_band(band, out);
  });
}

/// Calls `use(number)`, where number(row, column) reads the matrix.
template <class Use>
void DenseStorage::with_numbers(Use use) const {
  const char* data = static_cast<const char*>(layout_.data);
  const auto with = [&, stride = layout_.stride](auto step, auto read) {
    if (layout_.row_major)
      return use([=](Index i, Index j) { return read(data + i * stride + j * step); });
    use([=](Index i, Index j) { return read(data + j * stride + i * step); });
  };
  const auto with_type = [&]<class Number>(Number) {
    with(std::integral_constant<Index, sizeof(Number)>(), [](const char* place) -> double {
      Number number;
      std::memcpy(&number, place, sizeof number);
      return number;
    });
  };
  if (!layout_.reader) return layout_.single_precision ? with_type(0.0f) : with_type(0.0);
  with(layout_.step, [reader = layout_.reader](const char* place) {
    double number;
    reader(place, 0, 1, &number);
    return number;
  });
}

Index DenseStorage::step() const {
  return layout_.reader ? layout_.step : layout_.single_precision ? 4 : 8;
}

ColumnMoments DenseStorage::moments(IndexView rows, View weights, bool) const {
  // Sums about the heaviest row lose few digits at any mean, and are zero for a constant column.
  const Index origin = rows[std::ranges::max_element(weights) - weights.begin()];
  ColumnMoments moments{Vector(columns()), Vector(columns()), {}};
  with_numbers([&](auto number) {
    for (Index j = 0; j < columns(); ++j) moments.means[j] = number(origin, j);
  });
  Matrix room, sums(columns(), 2);
  fill(sums.all(), 0);
  const ConstBlock spread = spread_rows(as_const_block(weights), rows, covered_rows(rows), room);
  for_each_tile(rows, moments.means.data(), sums.all(), true, [&](const Tile& tile, Block out) {
    simd::kernels().moments(tile.lines, &spread(tile.first_row, 0), &out(tile.first_column, 0),
                            &out(tile.first_column, 1));
  });
  for (Index j = 0; j < columns(); ++j) {
    moments.means[j] += sums(j, 0);
    moments.variances[j] = std::max(sums(j, 1) - square(sums(j, 0)), 0.0);
  }
  moments.centers = moments.means;
  return moments;
}

void DenseStorage::add_correlations(const Reading& reading, ConstBlock vectors, Block out) const {
  Matrix room;
  const ConstBlock spread = spread_rows(vectors, reading.rows, covered_rows(reading.rows), room);
  const double* centers = reading.is_centered ? reading.centers.data() : nullptr;
  for_each_tile(reading.rows, centers, out, true, [&](const Tile& tile, Block total) {
    multiply_lines(tile.lines, layout_.row_major, &spread(tile.first_row, 0), spread.stride,
                   out.columns, &total(tile.first_column, 0), total.stride);
  });
}

void DenseStorage::add_product(const Reading& reading, ConstBlock coefficients, Block out) const {
  Matrix covered(covered_rows(reading.rows), out.columns);
  fill(covered.all(), 0);
  const double* centers = reading.is_centered ? reading.centers.data() : nullptr;
  for_each_tile(reading.rows, centers, covered.all(), false, [&](const Tile& tile, Block total) {
    multiply_lines(tile.lines, !layout_.row_major, &coefficients(tile.first_column, 0),
                   coefficients.stride, out.columns, &total(tile.first_row, 0), total.stride);
  });
  for (Index v = 0; v < out.columns; ++v) {
    for (Index i = 0; i < out.rows; ++i) {
      out(i, v) += covered(layout_.row_major ? i : reading.rows[i], v);
    }
  }
}

void DenseStorage::gather(const Reading& reading, IndexView features, Block out) const {
  // From rows, write one cache line of each column at a time.
  const Index band = layout_.row_major ? 16 : out.rows;
  const bool is_whole = out.rows == rows();
  // Entries that share no cache line come too slowly unless they are asked for ahead.
  constexpr Index kFetchedAhead = 3;
  const bool fetches = layout_.row_major && 8 * out.columns < columns() && cost() > 1e6;
  const char* data = static_cast<const char*>(layout_.data);
  with_numbers([&](auto number) {
    parallel_ranges(out.rows, 4.0 * out.columns, [&](Index first, Index last) {
      for (Index start = first; start < last; start += band) {
        const Index stop = std::min(start + band, last);
        for (Index slot = 0; slot < out.columns; ++slot) {
          const Index j = features[slot];
          if (fetches) {
            const char* coming =
                data + features[std::min(slot + kFetchedAhead, out.columns - 1)] * step();
            for (Index i = start; i < stop; ++i)
              __builtin_prefetch(coming + reading.rows[i] * layout_.stride, 0, 2);
          }
          const double center = reading.centers[j], scale = reading.scales[j];
          double* column = &out(0, slot);
          if (is_whole) {
#pragma omp simd
            for (Index i = start; i < stop; ++i) column[i] = (number(i, j) - center) * scale;
          } else {
            for (Index i = start; i < stop; ++i)
              column[i] = (number(reading.rows[i], j) - center) * scale;
          }
        }
      }
    });
  });
}

std::unique_ptr<Columns> DenseStorage::make_columns(const Reading& reading) const {
  return std::make_unique<DenseColumns>(
      ssize(reading.rows),
      [this, &reading](IndexView features, Block out) { gather(reading, features, out); });
}

Matrix DenseStorage::gram(const Reading& reading, View weights, ConstBlock y) const {
  const Index n = ssize(reading.rows), d = columns();
  const Index width = simd::kernels().strip_width, side = d + y.columns;
  const Index strips = (side + width - 1) / width;
  Matrix gram(strips * width, strips * width);
  fill(gram.all(), 0);
  const auto add_rows = [&](Index part, Block total) {
    const Index first = part * kGramRows, count = std::min(kGramRows, n - first);
    const Index* rows = &reading.rows[first];
    double roots[kGramRows];
    for (Index i = 0; i < count; ++i) roots[i] = std::sqrt(weights[first + i]);
    thread_local Matrix packed;
    packed.resize(count * width * strips, 1);
    fill(packed.column(0).last(count * width), 0);
    with_numbers([&](auto number) {
      // Rows are read from end to end, columns one strip at a time.
      const Index band = layout_.row_major ? 1 : count;
      for (Index top = 0; top < count; top += band) {
        for (Index left = 0; left < d; left += width) {
          const double* centers = &reading.centers[left];
          for (Index i = top; i < top + band; ++i) {
            double* out = &packed(left * count + i * width, 0);
            const Index row = rows[i], used = std::min(width, d - left);
            const double root = roots[i];
#pragma omp simd
            for (Index j = 0; j < used; ++j) out[j] = (number(row, left + j) - centers[j]) * root;
          }
        }
      }
    });
    for (Index j = d; j < side; ++j) {
      double* out = &packed(j / width * width * count + j % width, 0);
      for (Index i = 0; i < count; ++i) out[i * width] = y(first + i, j - d) * roots[i];
    }
    // Reading the next rows takes a third as long as multiplying a hundred columns.
    const Index next = std::min(first + count, n - 1), last = std::min(next + kGramRows, n) - 1;
    const Index bytes = (reading.rows[last] - reading.rows[next] + 1) * layout_.stride;
    const bool fetches = layout_.row_major && bytes > 0 && bytes <= kMostFetchedBytes;
    simd::kernels().add_gram(
        &packed(0, 0), count, side, total.data, total.stride,
        static_cast<const char*>(layout_.data) + fetches * reading.rows[next] * layout_.stride,
        fetches * bytes);
  };
  sum_in_parallel((n + kGramRows - 1) / kGramRows, n * (side + side * side / 10.0), gram.all(),
                  add_rows);
  gram.resize(side, side);
  for (Index j = 0; j < d; ++j) {
    for (Index i = j; i < side; ++i)
      gram(i, j) *= reading.scales[j] * (i < d ? reading.scales[i] : 1);
  }
  return gram;
}

}  // namespace structsparse
