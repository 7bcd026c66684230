#include "base/blas.hpp"

#include <climits>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace structsparse::blas {
namespace {

// Columns factored between polls for an interrupt.
constexpr Index kCholeskyPanel = 512;

struct Table {
  void* dgemm;
  void* dsyrk;
  void* dtrsm;
  void* dpotrf;
  void* dpstrf;
  void* dgesv;
  void* dsyev;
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

}  // namespace

void load(const std::function<void*(const char*)>& find) {
  table = {find("dgemm"),  find("dsyrk"), find("dtrsm"), find("dpotrf"),
           find("dpstrf"), find("dgesv"), find("dsyev")};
}

void multiply(double alpha, ConstBlock a, Form a_form, ConstBlock b, Form b_form, double beta,
              Block c) {
  const Index depth = a_form == Form::plain ? a.columns : a.rows;
  parallel_ranges(c.rows, depth * c.columns / kProductSpeedup, [&](Index first, Index last) {
    call(table.dgemm, a_form, b_form, last - first, c.columns, depth, alpha,
         rows_of(a, a_form, first, last).data, stride(a), b.data, stride(b), beta, c.data + first,
         stride(c));
  });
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
  parallel_ranges(b.rows, square(b.columns) / (2 * kProductSpeedup), [&](Index first, Index last) {
    call(table.dtrsm, 'R', 'L', 'T', 'N', last - first, b.columns, 1.0, lower.data, stride(lower),
         b.data + first, stride(b));
  });
}

bool cholesky(Block a) {
  for (Index first = 0; first < a.rows; first += kCholeskyPanel) {
    poll_interrupt();
    const Index width = std::min(kCholeskyPanel, a.rows - first), last = first + width;
    const Block corner = a.block(first, first, width, width);
    int info = 0;
    call(table.dpotrf, 'L', width, corner.data, stride(a), &info);
    if (info != 0) return false;
    if (last == a.rows) break;
    const Block below = a.block(last, first, a.rows - last, width);
    divide_by_transpose(corner, below);
    rank_update(-1, below, Form::plain, 1, a.block(last, last, below.rows, below.rows));
  }
  return true;
}

Index pivoted_cholesky(Block a, double tolerance, Indices& order) {
  std::vector<int> pivots(a.rows);
  Vector work(2 * a.rows);
  int rank = 0, info = 0;
  call(table.dpstrf, 'L', a.rows, a.data, stride(a), pivots.data(), &rank, tolerance, work.data(),
       &info);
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
  Vector values(a.rows), work(34 * a.rows + 1);
  int info = 0;
  call(table.dsyev, 'V', 'L', a.rows, a.data, stride(a), values.data(), work.data(), ssize(work),
       &info);
  if (info != 0) throw std::runtime_error("An eigendecomposition did not converge");
  return values;
}

}  // namespace structsparse::blas
