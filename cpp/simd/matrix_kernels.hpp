// Products of a centred dense matrix with a few vectors, in one reading of the matrix.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

enum class Centering { none, by_line, by_position };

template <class Scalar, Centering kCentering>
struct Reader {
  const Lines lines;

  const Scalar* start(Index line) const { return static_cast<const Scalar*>(lines.data[line]); }

  /// Lanes beyond a part hold finite numbers that mean nothing.
  template <class Lanes = Whole>
  Pack pack(Index line, Index position, Lanes lanes = {}) const {
    const Pack x = lanes.load(start(line) + position);
    if constexpr (kCentering == Centering::by_line) return x - lines.line_centers[line];
    if constexpr (kCentering == Centering::by_position) {
      return x - lanes.load(lines.position_centers + position);
    }
    return x;
  }

  double number(Index line, Index position) const {
    Scalar x;
    __builtin_memcpy(&x, start(line) + position, sizeof x);
    if constexpr (kCentering == Centering::by_line) return x - lines.line_centers[line];
    if constexpr (kCentering == Centering::by_position) return x - lines.position_centers[position];
    return x;
  }
};

template <class Scalar, class Use>
inline void with_centering(const Lines& lines, Use use) {
  if (lines.line_centers) return use(Reader<Scalar, Centering::by_line>{lines});
  if (lines.position_centers) return use(Reader<Scalar, Centering::by_position>{lines});
  use(Reader<Scalar, Centering::none>{lines});
}

template <class Use>
inline void with_reader(const Lines& lines, Use use) {
  lines.single_precision ? with_centering<float>(lines, use) : with_centering<double>(lines, use);
}

/// Evenly spaced lines.
struct Comb {
  Index first;
  Index spacing;

  Index operator[](int tooth) const { return first + tooth * spacing; }
};

struct Operands {
  const double* factors;
  Index factor_stride;
  double* out;
  Index out_stride;
};

struct Combine {
  static constexpr int lines_at_once(int) { return 8; }

  template <int kVectors, int kLines, class Reader>
  static void run(const Reader x, Comb comb, const Operands operands) {
    Index i = 0;
    for (; i + 2 * kLanes <= x.lines.length; i += 2 * kLanes)
      strip<kVectors, kLines, 2>(x, comb, i, Whole{}, operands);
    for (; i < x.lines.length; i += kLanes)
      strip<kVectors, kLines, 1>(x, comb, i, Part{x.lines.length - i}, operands);
  }

  template <int kVectors, int kLines, int kPacks, class Reader>
  [[gnu::always_inline]] static void strip(const Reader& x, Comb comb, Index position, auto lanes,
                                           const Operands& operands) {
    const auto [factors, factor_stride, out, out_stride] = operands;
    Pack totals[kVectors][kPacks];
    for (int v = 0; v < kVectors; ++v) {
      for (int p = 0; p < kPacks; ++p)
        totals[v][p] = lanes.load(out + v * out_stride + position + p * kLanes);
    }
#pragma GCC unroll 8
    for (int l = 0; l < kLines; ++l) {
      Pack packs[kPacks];
      for (int p = 0; p < kPacks; ++p) packs[p] = x.pack(comb[l], position + p * kLanes, lanes);
      for (int v = 0; v < kVectors; ++v) {
        const double factor = factors[v * factor_stride + comb[l]];
        for (int p = 0; p < kPacks; ++p) totals[v][p] += factor * packs[p];
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      for (int p = 0; p < kPacks; ++p)
        lanes.store(out + v * out_stride + position + p * kLanes, totals[v][p]);
    }
  }
};

struct Dots {
  // As many accumulators as fit in sixteen registers beside the operands.
  static constexpr int lines_at_once(int vectors) { return vectors <= 2 ? 4 : 6 - vectors; }

  template <int kVectors, int kLines, class Reader>
  static void run(const Reader x, Comb comb, const Operands operands) {
    Pack totals[kLines][kVectors] = {};
    in_packs(0, x.lines.length, [&](Index i, auto lanes) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int l = 0; l < kLines; ++l) {
        const Pack pack = x.pack(comb[l], i, lanes);
        for (int v = 0; v < kVectors; ++v)
          totals[l][v] += pack * lanes.load(operands.factors + v * operands.factor_stride + i);
      }
    });
#pragma GCC unroll 4
    for (int l = 0; l < kLines; ++l) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        operands.out[v * operands.out_stride + comb[l]] += sum(totals[l][v]);
    }
  }
};

template <class Product, int kVectors>
void over_lines(const Lines& lines, const Operands& operands) {
  with_reader(lines, [&](const auto x) {
    constexpr int kLines = Product::lines_at_once(kVectors);
    // Lines that are read together lie far apart, so that short ones form long streams.
    const Index spacing = lines.count / kLines;
    for (Index line = 0; line < spacing; ++line) {
      Product::template run<kVectors, kLines>(x, {line, spacing}, operands);
    }
    for (Index line = spacing * kLines; line < lines.count; ++line)
      Product::template run<kVectors, 1>(x, {line, 0}, operands);
  });
}

template <class Product>
void product(const Lines& lines, const double* factors, Index factor_stride, int vectors,
             double* out, Index out_stride) {
  const Operands operands{factors, factor_stride, out, out_stride};
  if (vectors == 1) over_lines<Product, 1>(lines, operands);
  if (vectors == 2) over_lines<Product, 2>(lines, operands);
  if (vectors == 3) over_lines<Product, 3>(lines, operands);
  if (vectors == 4) over_lines<Product, 4>(lines, operands);
}

void copy_lines(const Lines& lines, double* out, Index out_stride) {
  with_reader(lines, [&](const auto x) {
    for (Index line = 0; line < lines.count; ++line, out += out_stride) {
      const auto* coming = x.start(line + 4 < lines.count ? line + 4 : line);
      in_packs(0, x.lines.length, [&](Index i, auto lanes) {
        __builtin_prefetch(coming + i);
        lanes.store(out + i, x.pack(line, i, lanes));
      });
    }
  });
}

void move_coupled(const double* x, const double* c, const double* roots, const double* steps,
                  Index count, Index n, double* residual) {
  in_packs(0, n, [=](Index i, auto lanes) {
    Pack shared{};
    for (Index t = 0; t < count; ++t) shared += steps[t] * lanes.load(c + t * n + i);
    const Pack own = lanes.load(x + i) * lanes.load(roots + i), others = lanes.load(x + i) * shared;
    for (Index t = 0; t < count; ++t) {
      double* entry = residual + t * n + i;
      lanes.store(entry, lanes.load(entry) - lanes.load(c + t * n + i) * (steps[t] * own - others));
    }
  });
}

template <int kLines, class Reader>
void moments_across(const Reader x, Comb comb, const double* weights, double* sums,
                    double* squares) {
#pragma omp simd
  for (Index i = 0; i < x.lines.length; ++i) {
    double total = 0, square = 0;
    for (int l = 0; l < kLines; ++l) {
      const double number = x.number(comb[l], i), weighted = weights[comb[l]] * number;
      total += weighted;
      square += weighted * number;
    }
    sums[i] += total;
    squares[i] += square;
  }
}

template <class Reader>
void moments_along(const Reader x, Index line, const double* weights, double& total,
                   double& square) {
  Pack totals[4] = {}, squares[4] = {};
  Index i = 0;
  for (; i + 4 * kLanes <= x.lines.length; i += 4 * kLanes) {
    for (int part = 0; part < 4; ++part) {
      const Pack pack = x.pack(line, i + part * kLanes);
      const Pack weighted = pack * load(weights + i + part * kLanes);
      totals[part] += weighted;
      squares[part] += weighted * pack;
    }
  }
  in_packs(i, x.lines.length, [&](Index j, auto lanes) {
    const Pack pack = x.pack(line, j, lanes), weighted = pack * lanes.load(weights + j);
    totals[0] += weighted;
    squares[0] += weighted * pack;
  });
  total += sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
  square += sum((squares[0] + squares[1]) + (squares[2] + squares[3]));
}

void moments(const Lines& lines, const double* weights, double* sums, double* squares) {
  with_reader(lines, [&](const auto x) {
    if (!lines.position_centers) {
      for (Index line = 0; line < lines.count; ++line)
        moments_along(x, line, weights, sums[line], squares[line]);
      return;
    }
    const Index spacing = lines.count / 4;
    for (Index line = 0; line < spacing; ++line)
      moments_across<4>(x, {line, spacing}, weights, sums, squares);
    for (Index line = 4 * spacing; line < lines.count; ++line)
      moments_across<1>(x, {line, 0}, weights, sums, squares);
  });
}

}  // namespace
}  // namespace structsparse::simd
