#include "base/blas.hpp"

#include <climits>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace structsparse::blas {
namespace {

// Up to this side, our kernels factor and solve about twice as fast as OpenBLAS 0.3.
constexpr Index kTrianglePanel = 128;
// Rows × columns × the shorter side, at which a decomposition takes some tens of milliseconds.
constexpr double kLongDecomposition = 1e8;

struct Table {
  void* dgemm;
  void* dsyrk;
  void* dpstrf;
  void* dgesv;
  void* dsyevd;
  void* dpotri;
  void* dgesdd;
  void* dgeqrf;
  void* dorgqr;
} table;

int to_fortran(Index value) {
  require(value <= INT_MAX, "A dimension of ", value, " is beyond BLAS's limit of ", INT_MAX);
  return static_cast<int>(value);
}
char to_fortran(Form form) { return static_cast<char>(form); }
char to_fortran(char value) { return value; }
double to_fortran(double value) { return value; }
template <class Number>
Number* to_fortran(Number* pointer) {
  return pointer;
}

template <class Argument>
auto by_reference(Argument& argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return argument;
  } else {
    return &argument;
  }
}

/// Calls a Fortran routine, which takes every argument by reference.
template <class... Arguments>
void call(void* routine, Arguments... arguments) {
  [routine](auto... converted) {
    using Routine = void (*)(decltype(by_reference(converted))...);
    reinterpret_cast<Routine>(routine)(by_reference(converted)...);
  }(to_fortran(arguments)...);
}

Index stride(ConstBlock block) { return std::max<Index>(block.stride, 1); }

/// Rows [first, last) of op(a), in the form of a.
ConstBlock rows_of(ConstBlock a, Form form, Index first, Index last) {
  return form == Form::plain ? a.block(first, 0, last - first, a.columns)
                             : a.block(0, first, a.rows, last - first);
}

/// Calls `run(work, length, info)` to ask how much room a routine needs, and then with that room.
template <class Run>
void with_work(const char* name, Run run) {
  double length = 0;
  int info = 0;
  run(&length, Index{-1}, &info);
  Vector work(std::max(length, 1.0));
  run(work.data(), ssize(work), &info);
  if (info != 0) throw std::runtime_error(std::string(name) + " did not converge");
}

/// Returns `run(a)`. LAPACK cannot be stopped, so a long call works on a copy that can be left.
template <class Run>
auto interruptibly(Block a, Run run) {
  if (1.0 * a.rows * a.columns * std::min(a.rows, a.columns) < kLongDecomposition) return run(a);
  const auto room = std::make_shared<Matrix>(a.rows, a.columns);
  const auto result = std::make_shared<decltype(run(a))>();
  copy(a, room->all());
  run_abandonably([=] { *result = run(room->all()); });
  copy(room->all(), a);
  return std::move(*result);
}

Vector solve_eigenproblem(char job, Block a) {
  Vector values(a.rows);
  if (a.rows == 0) return values;
  std::vector<int> integers(3 + 5 * a.rows);
  with_work("An eigendecomposition", [&](double* work, Index length, int* info) {
    call(table.dsyevd, job, 'L', a.rows, a.data, stride(a), values.data(), work, length,
         integers.data(), ssize(integers), info);
  });
  return values;
}

Svd solve_svd(char job, Block a) {
  const Index side = std::min(a.rows, a.columns), kept = job == 'N' ? 0 : side;
  Svd svd{Matrix(a.rows, kept), Vector(side), Matrix(kept, a.columns)};
  if (side == 0) return svd;
  std::vector<int> integers(8 * side);
  const Block left = svd.left.all(), right = svd.right_transposed.all();
  with_work("A singular value decomposition", [&](double* work, Index length, int* info) {
    call(table.dgesdd, job, a.rows, a.columns, a.data, stride(a), svd.values.data(), left.data,
         stride(left), right.data, stride(right), work, length, integers.data(), info);
  });
  return svd;
}

/// Leaves Q in place of the matrix, and returns its reflectors' factors.
Vector solve_qr(Block a) {
  Vector factors(a.columns + 1);
  with_work("A QR decomposition", [&](double* work, Index length, int* info) {
    call(table.dgeqrf, a.rows, a.columns, a.data, stride(a), factors.data(), work, length, info);
  });
  with_work("A QR decomposition", [&](double* work, Index length, int* info) {
    call(table.dorgqr, a.rows, a.columns, a.columns, a.data, stride(a), factors.data(), work,
         length, info);
  });
  return factors;
}

}  // namespace

void load(const std::function<void*(const char*)>& find) {
  table = {find("dgemm"),  find("dsyrk"),  find("dpstrf"), find("dgesv"), find("dsyevd"),
           find("dpotri"), find("dgesdd"), find("dgeqrf"), find("dorgqr")};
}

void multiply(double alpha, ConstBlock a, Form a_form, ConstBlock b, Form b_form, double beta,
              Block c) {
  const Index depth = a_form == Form::plain ? a.columns : a.rows;
  if (c.rows == 0 || c.columns == 0) return;
  const bool by_rows = c.rows >= c.columns;
  const Index length = by_rows ? c.rows : c.columns, width = by_rows ? c.columns : c.rows;
  parallel_ranges(length, depth * width / kProductSpeedup, [&](Index first, Index last) {
    const Index row = by_rows ? first : 0, column = by_rows ? 0 : first;
    call(table.dgemm, a_form, b_form, by_rows ? last - first : width,
         by_rows ? width : last - first, depth, alpha,
         a.data + row * (a_form == Form::plain ? 1 : a.stride), stride(a),
         b.data + column * (b_form == Form::plain ? b.stride : 1), stride(b), beta,
         c.data + column * c.stride + row, stride(c));
  });
}

Matrix product(ConstBlock a, Form a_form, ConstBlock b, Form b_form) {
  Matrix c(a_form == Form::plain ? a.rows : a.columns, b_form == Form::plain ? b.columns : b.rows);
  multiply(1, a, a_form, b, b_form, 0, c.all());
  return c;
}

void rank_update(double alpha, ConstBlock a, Form form, double beta, Block c) {
  const Index depth = form == Form::plain ? a.columns : a.rows;
  const Form other = form == Form::plain ? Form::transposed : Form::plain;
  // Bands of rows that end at the square roots of equal steps have equal areas.
  const auto edge = [&](Index step) { return Index(std::llround(std::sqrt(1.0 * step * c.rows))); };
  parallel_ranges(c.rows, depth * c.rows / (2 * kProductSpeedup), [&](Index from, Index to) {
    const Index first = edge(from), last = edge(to);
    const double* band = rows_of(a, form, first, last).data;
    call(table.dsyrk, 'L', form, last - first, depth, alpha, band, stride(a), beta,
         c.data + first * (c.stride + 1), stride(c));
    if (first == 0) return;
    call(table.dgemm, form, other, last - first, first, depth, alpha, band, stride(a), a.data,
         stride(a), beta, c.data + first, stride(c));
  });
}

void divide_by_transpose(ConstBlock lower, Block b) {
  for (Index left = 0; left < b.columns; left += kTrianglePanel) {
    const Index width = std::min(kTrianglePanel, b.columns - left);
    const Block part = b.block(0, left, b.rows, width);
    if (left > 0) {
      multiply(-1, b.block(0, 0, b.rows, left), Form::plain, lower.block(left, 0, width, left),
               Form::transposed, 1, part);
    }
    parallel_ranges(b.rows, square(width) / (2 * kProductSpeedup), [&](Index first, Index last) {
      simd::kernels().divide_by_transpose(&lower(left, left), lower.stride, width, &part(first, 0),
                                          part.stride, last - first);
    });
  }
}

bool cholesky(Block a) {
  for (Index first = 0; first < a.rows; first += kTrianglePanel) {
    poll_interrupt();
    const Index width = std::min(kTrianglePanel, a.rows - first), last = first + width;
    const Block corner = a.block(first, first, width, width);
    if (!simd::kernels().cholesky(corner.data, corner.stride, width)) return false;
    if (last == a.rows) break;
    const Block below = a.block(last, first, a.rows - last, width);
    divide_by_transpose(corner, below);
    rank_update(-1, below, Form::plain, 1, a.block(last, last, below.rows, below.rows));
  }
  return true;
}

Index pivoted_cholesky(Block a, double tolerance, Indices& order) {
  const auto [rank, pivots] = interruptibly(a, [tolerance](Block own) {
    std::vector<int> chosen(own.rows);
    Vector work(2 * own.rows);
    int count = 0, info = 0;
    call(table.dpstrf, 'L', own.rows, own.data, stride(own), chosen.data(), &count, tolerance,
         work.data(), &info);
    return std::pair(count, chosen);
  });
  order.resize(a.rows);
  for (Index i = 0; i < a.rows; ++i) order[i] = pivots[i] - 1;
  return rank;
}

bool solve(Block a, Block x) {
  std::vector<int> pivots(a.rows);
  int info = 0;
  call(table.dgesv, a.rows, x.columns, a.data, stride(a), pivots.data(), x.data, stride(x), &info);
  return info == 0;
}

Vector eigendecompose(Block a) {
  return interruptibly(a, std::bind_front(solve_eigenproblem, 'V'));
}
Vector eigenvalues(Block a) { return interruptibly(a, std::bind_front(solve_eigenproblem, 'N')); }
Svd decompose(Block a) { return interruptibly(a, std::bind_front(solve_svd, 'S')); }
Vector singular_values(Block a) { return interruptibly(a, std::bind_front(solve_svd, 'N')).values; }

bool invert_positive(Block a) {
  int info = 0;
  if (!cholesky(a)) return false;
  call(table.dpotri, 'L', a.rows, a.data, stride(a), &info);
  mirror_lower(a);
  return info == 0;
}

void orthonormalize(Block a) { interruptibly(a, solve_qr); }

}  // namespace structsparse::blas
