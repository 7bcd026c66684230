// The vector kernels, compiled once for each instruction set and chosen at run time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/pursuit.hpp"

namespace structsparse {

using Index = std::ptrdiff_t;

namespace simd {

/// Rows or columns of a dense matrix: `count` contiguous lines of `length` numbers each.
/// They need not be aligned. At most one kind of centre is set. It is subtracted as each number is
/// read.
struct Lines {
  const void* const* data;
  bool single_precision;
  Index count;
  Index length;
  const double* line_centers;
  const double* position_centers;
};

/// One row or column of a compressed matrix. Each value is read less `center`, or less its entry of
/// `position_centers` unless that is null.
struct SparseLine {
  const void* positions;
  const void* values;
  Index count;
  bool long_indices;
  bool single_precision;
  double center;
  const double* position_centers;
};

/// The closed-above interval (low, high].
struct Window {
  double low;
  double high;
};

/// Magnitudes counted against a window.
struct Tally {
  double above;
  double within;
  double sum_within;
};

/// A forest whose parents precede their children. In the order of `places`, node i and its
/// descendants own counts[i] variables from firsts[i] on.
struct TreeLayout {
  Index nodes;
  Index variables;
  const Index* parents;
  const double* weights;
  const Index* owners;
  const Index* places;
  const Index* firsts;
  const Index* counts;
  bool is_linf;
  bool is_nonnegative;
};

/// Rows [first, last) of a sparse matrix. Row i's cells are starts[i], …, starts[i + 1] − 1.
struct Cells {
  const Index* starts;
  const std::int32_t* columns;
  Index first;
  Index last;
};

/// Factors of a sparse matrix A's rows and columns. Any may be null.
struct CellOperands {
  const double* left = nullptr;
  const double* right = nullptr;
  /// Becomes A·right.
  double* by_row = nullptr;
  /// Gains Aᵀ·left, or without `left`, AᵀA·right.
  double* by_column = nullptr;
};

/// An accelerated method's point, the one ahead of it, and the step from there; or an affine image
/// of them.
struct Iterates {
  double* now;
  double* ahead;
  const double* next;
};

/// The step's products with itself, the change in the gradient and next − now, and next's with
/// itself.
struct StepMeasures {
  double length, bend, agreement, size;
};

/// The most numbers in a register.
inline constexpr Index kMaxLanes = 8;
/// The most vectors that `combine` and `dots` serve in one reading of the lines.
inline constexpr int kMaxVectors = 4;
/// Room that `extract` needs past the last number it keeps.
inline constexpr Index kExtractSlack = 8;

struct Kernels {
  const char* name;

  double (*sum)(const double* x, Index n);
  double (*dot)(const double* x, const double* y, Index n);
  double (*weighted_dot)(const double* x, const double* weights, const double* y, Index n);
  /// y += a·x
  void (*add)(double a, const double* x, double* y, Index n);
  /// y += a·weights∘x
  void (*weighted_add)(double a, const double* x, const double* weights, double* y, Index n);
  /// The same for an x in single precision. `weights` may be null.
  double (*single_dot)(const float* x, const double* weights, const double* y, Index n);
  void (*single_add)(double a, const float* x, const double* weights, double* y, Index n);
  /// out = factor·x
  void (*narrow)(double factor, const double* x, Index n, float* out);
  /// out[l] = lines[l]·x, and out += Σ factors[l]·lines[l]. `length` is a multiple of 2·kMaxLanes.
  void (*single_dots)(const float* const* lines, Index count, Index length, const float* x,
                      double* out);
  void (*single_combine)(const float* const* lines, Index count, Index length, const float* factors,
                         float* out);
  /// (out, y) = (c·x + sign·s·y, c·y − s·x). A sign of −1 is a hyperbolic rotation. `out` may be
  /// `x`.
  void (*rotate)(double c, double s, double sign, const double* x, double* y, double* out, Index n);
  /// x = L⁻¹x and x = L⁻ᵀx, for a column-major lower triangle.
  void (*solve_lower)(const double* lower, Index stride, Index n, double* x);
  void (*solve_lower_transposed)(const double* lower, Index stride, Index n, double* x);
  /// b = b·L⁻ᵀ, for a column-major b.
  void (*divide_by_transpose)(const double* lower, Index stride, Index n, double* b, Index b_stride,
                              Index rows);
  /// Overwrites a lower triangle with its Cholesky factor. False if it is not positive definite.
  bool (*cholesky)(double* a, Index stride, Index n);

  /// out[v][position] += Σ over lines of factors[v][line]·x
  void (*combine)(const Lines& lines, const double* factors, Index factor_stride, int vectors,
                  double* out, Index out_stride);
  /// out[v][line] += Σ over positions of factors[v][position]·x
  void (*dots)(const Lines& lines, const double* factors, Index factor_stride, int vectors,
               double* out, Index out_stride);
  /// Writes the centred lines, `out_stride` apart.
  void (*copy_lines)(const Lines& lines, double* out, Index out_stride);
  /// For `count` runs of n numbers: residual[t] −= x∘c[t]∘(roots·steps[t] − Σ steps[u]·c[u]).
  void (*move_coupled)(const double* x, const double* c, const double* roots, const double* steps,
                       Index count, Index n, double* residual);
  /// Adds Σ weights·x and Σ weights·x² for each centre: each line, or each position.
  void (*moments)(const Lines& lines, const double* weights, double* sums, double* squares);

  /// On `width` interleaved vectors, which is 1, 4 or 8: out[position] += value·factors, and
  /// out = Σ value·in[position].
  void (*scatter)(const SparseLine& line, int width, const double* factors, double* out);
  void (*collect)(const SparseLine& line, int width, const double* in, double* out);

  /// The columns in one strip of `add_gram`.
  Index strip_width;
  /// Adds PᵀP to the lower triangle of `out`, and to a little around it. P has `side` columns, in
  /// row-major strips of `rows` × `strip_width`, one after another. Meanwhile it fetches the
  /// `coming_bytes` at `coming` into the cache.
  void (*add_gram)(const double* packed, Index rows, Index side, double* out, Index out_stride,
                   const char* coming, Index coming_bytes);

  /// The largest magnitude, or NaN if any entry is NaN or infinite.
  double (*max_magnitude)(const double* x, Index n);
  /// `sum_within` is NaN if any entry is NaN or infinite, here and in `extract`.
  Tally (*tally)(const double* x, Index n, Window window);
  /// Copies to `out`, which may be `x`, the magnitudes in either window, and returns how many.
  /// Of the rest, `settled` gains those above `upper` and those between the two windows.
  Index (*extract)(const double* x, Index n, Window lower, Window upper, double* out,
                   Tally& settled);
  /// The k-th largest of n ≥ k ≥ 1 positive numbers, which it destroys. `x` and `room` each hold n
  /// numbers and `extract`'s slack.
  double (*kth_largest)(double* x, Index n, Index k, double* room);
  /// Σ (scale·x)² over the magnitudes above `floor`.
  double (*squares_above)(const double* x, Index n, double floor, double scale);
  /// out = sign(x)·min(factor·|x|, (|x| − threshold)₊). False if any entry is NaN or infinite.
  bool (*shrink)(const double* x, Index n, double factor, double threshold, double* out);

  /// Shrinks lengths, given as squares, by step·weights: the squares become those of what is left,
  /// and `factors` get the share that is left.
  void (*shrink_lengths)(double* squares, const double* weights, double step, Index n,
                         double* factors);

  /// The prox of `count` vectors. False if an entry is not finite. `room` is aligned to a cache
  /// line and holds 2·kMaxLanes numbers for each node and variable.
  bool (*tree_prox)(const TreeLayout& tree, const double* v, Index v_stride, Index count,
                    const double* steps, double* x, Index x_stride, double* room);

  /// Factors have `width` numbers, a multiple of kMaxLanes, for each row or column.
  /// out[cell] = left[row]·right[column]
  void (*cell_products)(const Cells& cells, Index width, const double* left, const double* right,
                        double* out);
  /// The terms in t and t² of those products, when the factors move by t times their steps.
  void (*cell_changes)(const Cells& cells, Index width, const double* left, const double* right,
                       const double* left_step, const double* right_step, double* linear,
                       double* quadratic);
  void (*multiply_cells)(const Cells& cells, Index width, const double* values,
                         const CellOperands& operands);

  StepMeasures (*measure_step)(const Iterates& points, const Iterates& descents, Index n);
  /// ahead = next + momentum·(next − now), and now = next.
  void (*accept_step)(const Iterates& iterates, double momentum, Index n);

  PursuitResult (*pursue)(const PursuitRule& rule, const PursuitSignal& signal,
                          const PursuitRoom& room);
  /// The squared distances from one square patch to those at `down` × `across` positions from
  /// `corner`, in an image of this width. `across` is a multiple of 2·kMaxLanes.
  void (*patch_distances)(const float* patch, const float* corner, Index width, Index side,
                          Index down, Index across, float* out);

  /// exp(x), with x clamped to ±708. `out` may be `x`, here and below.
  void (*exp)(const double* x, Index n, double* out);
  /// log(x) for x ≥ 0, with numbers below the least normal one raised to it.
  void (*log)(const double* x, Index n, double* out);
  /// log(1 + x) for 0 ≤ x ≤ 1.
  void (*log1p)(const double* x, Index n, double* out);
};

/// The best table that the processor runs, capped by the variable STRUCTSPARSE_ISA.
const Kernels& kernels();

/// Caps the instruction set at "baseline", "avx2" or "avx512". Not safe during a computation.
void cap_instruction_set(const char* name);

}  // namespace simd
}  // namespace structsparse
