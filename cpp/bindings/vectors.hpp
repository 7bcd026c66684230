// Applying a penalty to one vector, or to each row of a matrix.
#pragma once

#include <optional>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "bindings/bindings.hpp"
#include "penalties/penalty.hpp"

namespace structsparse::bindings {

// A prox reads each entry about this many times.
inline constexpr double kCostPerEntry = 8;
// Fewer entries take less time than releasing the GIL is worth.
inline constexpr Index kShortCall = 2000;

/// Calls `visit(first_row, block)` on one vector, or on runs of a matrix's rows, as columns.
template <class Visit>
void for_each_block(const Doubles& vectors, Index size, Visit visit) {
  require(vectors.ndim() == 1 || vectors.ndim() == 2,
          "Expected a vector or a matrix of row vectors, but got ", vectors.ndim(), " dimensions");
  const Index length = vectors.shape(vectors.ndim() - 1);
  require(length > 0, "The vector is empty");
  require(size < 0 || size == length, "The penalty is for ", size, " entries, but the vector has ",
          length);
  const View all = view(vectors);
  // Iterative proxes can be slow at any size.
  const InterruptScope scope(check_interrupt);
  std::optional<py::gil_scoped_release> release;
  if (ssize(all) > kShortCall) release.emplace();
  parallel_ranges(ssize(all) / length, kCostPerEntry * length, [&](Index first, Index last) {
    visit(first, ConstBlock{&all[first * length], length, last - first, length});
  });
}

template <class Visit>
void for_each_vector(const Doubles& vectors, Index size, Visit visit) {
  for_each_block(vectors, size, [&](Index first, ConstBlock block) {
    for (Index j = 0; j < block.columns; ++j) visit(first + j, block.column(j));
  });
}

template <class Measure>
py::object measure_each(const Doubles& vectors, Index size, Measure measure) {
  Vector results(vectors.ndim() == 2 ? vectors.shape(0) : 1);
  for_each_vector(vectors, size, [&](Index row, View w) {
    require_finite(std::isfinite(max_magnitude(w)));
    results[row] = measure(w);
  });
  return vectors.ndim() == 2 ? py::object(to_array(results)) : py::float_(results[0]);
}

template <class Kind>
auto measurer(double (Kind::*function)(View) const) {
  return [function](const Kind& self, const Doubles& vectors) {
    return measure_each(vectors, self.size(), [&](View w) { return (self.*function)(w); });
  };
}

/// Binds `map(self, block, amount, out)`.
template <class Kind, class Map>
auto block_mapper(Map map, const char* parameter) {
  return [=](const Kind& self, const Doubles& vectors, double amount) {
    require(amount >= 0 && amount < kInfinity, parameter, " must be finite and non-negative, not ",
            amount);
    Doubles result(py::array::ShapeContainer(vectors.shape(), vectors.shape() + vectors.ndim()));
    double* out = result.mutable_data();
    for_each_block(vectors, self.size(), [&](Index first, ConstBlock v) {
      map(self, v, amount, Block{out + first * v.rows, v.rows, v.columns, v.rows});
    });
    return result;
  };
}

template <class Kind>
auto mapper(void (Kind::*function)(View, double, Span) const, const char* parameter) {
  const auto map = [function](const Kind& self, ConstBlock v, double amount, Block x) {
    for (Index j = 0; j < v.columns; ++j) (self.*function)(v.column(j), amount, x.column(j));
  };
  return block_mapper<Kind>(map, parameter);
}

template <class Kind>
bool pulls_free_variable(const Kind& penalty, View u) {
  for (Index j = 0; j < penalty.size(); ++j) {
    if (penalty.role(j) == Role::free && (penalty.is_nonnegative() ? u[j] > 0 : u[j] != 0))
      return true;
  }
  return false;
}

template <class Kind>
using Subclass = py::class_<Kind, Penalty, std::shared_ptr<Kind>>;

/// Gives the class `value`, `dual_norm` and `prox`.
template <class Kind, class... Options>
auto with_operators(py::class_<Kind, Options...>&& binding) {
  if constexpr (std::is_base_of_v<Penalty, Kind>) {
    const auto prox = [](const Kind& self, ConstBlock v, double step, Block x) {
      self.prox_columns(v, Vector(v.columns, step), x);
    };
    binding.def("prox", block_mapper<Kind>(prox, "step"));
  } else {
    binding.def("prox", mapper(&Kind::prox, "step"));
  }
  return binding.def("value", measurer(&Kind::value))
      .def("dual_norm", [](const Kind& self, const Doubles& vectors) {
        return measure_each(vectors, self.size(), [&](View u) {
          return pulls_free_variable(self, u) ? kInfinity : self.dual_norm(u);
        });
      });
}

}  // namespace structsparse::bindings
