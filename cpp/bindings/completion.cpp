#include "factorization/completion.hpp"

#include <pybind11/stl.h>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "bindings/blocks.hpp"
#include "factorization/row_solver.hpp"

namespace structsparse::bindings {
namespace {

Doubles solve_each_row(const Ratings& ratings, const Doubles& right, double ridge) {
  const ConstBlock given = rows_of(right);
  require(given.columns == ratings.columns(), "The factors do not fit the ratings");
  Factors factors(given.rows, given.columns);
  copy(given, factors.block());
  {
    const LongCall call;
    factors = solve_rows(ratings, factors, ridge);
  }
  return to_rows(factors.block());
}

/// left[rows[e]] · right[columns[e]], or 0 where either index is −1.
Doubles products_at(const Doubles& left, const Doubles& right, const Integers& rows,
                    const Integers& columns) {
  const ConstBlock u = rows_of(left), v = rows_of(right);
  require(u.rows == v.rows && rows.size() == columns.size(),
          "The factors and the cells do not fit together");
  const IndexView i = view(rows), j = view(columns);
  Doubles result(rows.size());
  double* out = result.mutable_data();
  const LongCall call;
  parallel_ranges(ssize(i), 4.0 * u.rows + 10, [&](Index first, Index last) {
    for (Index e = first; e < last; ++e) {
      require(i[e] < u.columns && j[e] < v.columns, "A cell is outside the matrix");
      out[e] = i[e] < 0 || j[e] < 0 ? 0 : dot(u.column(i[e]), v.column(j[e]));
    }
  });
  return result;
}

}  // namespace

void bind_completion(py::module_& module) {
  py::class_<Ratings>(module, "Ratings")
      .def(py::init([](Index rows, Index columns, const Integers& row_of, const Integers& column_of,
                       const Doubles& values) {
        require(rows >= 0 && columns >= 0, "The matrix has a negative side");
        const LongCall call;
        return std::make_unique<Ratings>(rows, columns, view(row_of), view(column_of),
                                         view(values));
      }))
      .def("find_repeat", &Ratings::find_repeat, py::call_guard<LongCall>())
      .def("solve_rows", solve_each_row);
  module.def("products_at", products_at);

  py::class_<Completion>(module, "Completion")
      .def(py::init([](const Ratings& ratings, double tolerance, Index max_rounds, Index max_rank,
                       double shrinkage, std::uint64_t seed) {
             const LongCall call;
             return std::make_unique<Completion>(
                 ratings, CompletionOptions{tolerance, max_rounds, max_rank, shrinkage, seed});
           }),
           py::keep_alive<1, 2>())
      .def("spectral_norm", &Completion::spectral_norm, py::call_guard<LongCall>())
      .def("solve",
           [](Completion& self, double alpha) {
             const LongCall call;
             const auto [gap, allowed_gap, has_converged, rounds] = self.solve(alpha);
             return std::tuple(gap, allowed_gap, has_converged, rounds);
           })
      .def("result", [](const Completion& self) {
        const Offsets offsets = self.offsets();
        return py::make_tuple(offsets.mean, to_array(offsets.rows), to_array(offsets.columns),
                              to_rows(self.left().block()), to_array(self.singular_values()),
                              to_rows(self.right().block()));
      });
}

}  // namespace structsparse::bindings
