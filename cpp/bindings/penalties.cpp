#include <optional>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "bindings/bindings.hpp"
#include "penalties/elastic_net.hpp"
#include "penalties/k_support.hpp"
#include "penalties/sum.hpp"

namespace structsparse::bindings {
namespace {

// A prox reads each entry about this many times.
constexpr double kCostPerEntry = 8;
// Fewer entries take less time than releasing the GIL is worth.
constexpr Index kShortCall = 2000;

/// Calls `visit(row, vector)` on one vector, or on each row of a matrix.
template <class Visit>
void for_each_vector(const Doubles& vectors, Index size, Visit visit) {
  require(vectors.ndim() == 1 || vectors.ndim() == 2,
          "Expected a vector or a matrix of row vectors, but got ", vectors.ndim(), " dimensions");
  const Index length = vectors.shape(vectors.ndim() - 1);
  require(length > 0, "The vector is empty");
  require(size < 0 || size == length, "The penalty is for ", size, " entries, but the vector has ",
          length);
  const View all = view(vectors);
  std::optional<LongCall> call;
  if (ssize(all) > kShortCall) call.emplace();
  parallel_ranges(ssize(all) / length, kCostPerEntry * length, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) visit(row, all.subspan(row * length, length));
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

template <class Map>
Doubles map_each(const Doubles& vectors, Index size, Map map) {
  Doubles result(py::array::ShapeContainer(vectors.shape(), vectors.shape() + vectors.ndim()));
  double* out = result.mutable_data();
  for_each_vector(vectors, size,
                  [&](Index row, View v) { map(v, Span(out + row * v.size(), v.size())); });
  return result;
}

template <class Kind>
auto measurer(double (Kind::*function)(View) const) {
  return [function](const Kind& self, const Doubles& vectors) {
    return measure_each(vectors, self.size(), [&](View w) { return (self.*function)(w); });
  };
}

template <class Kind>
auto mapper(void (Kind::*function)(View, double, Span) const, const char* parameter) {
  return [=](const Kind& self, const Doubles& vectors, double amount) {
    require(amount >= 0 && amount < kInfinity, parameter, " must be finite and non-negative, not ",
            amount);
    return map_each(vectors, self.size(), [&](View v, Span x) { (self.*function)(v, amount, x); });
  };
}

bool pulls_free_variable(const Penalty& penalty, View u) {
  for (Index j = 0; j < penalty.size(); ++j) {
    if (penalty.role(j) == Role::free && (penalty.is_nonnegative() ? u[j] > 0 : u[j] != 0))
      return true;
  }
  return false;
}

template <class Kind>
using Subclass = py::class_<Kind, Penalty, std::shared_ptr<Kind>>;

}  // namespace

void bind_penalties(py::module_& module) {
  py::class_<Penalty, std::shared_ptr<Penalty>>(module, "Penalty")
      .def_property_readonly("degree", &Penalty::degree)
      .def("value", measurer(&Penalty::value))
      .def("dual_norm",
           [](const Penalty& self, const Doubles& vectors) {
             return measure_each(vectors, self.size(), [&](View u) {
               return pulls_free_variable(self, u) ? kInfinity : self.dual_norm(u);
             });
           })
      .def("prox", mapper(&Penalty::prox, "step"))
      .def("repeat", [](std::shared_ptr<Penalty> self, Index length, Index copies) {
        return std::const_pointer_cast<Penalty>(Sum::repeat(std::move(self), length, copies));
      });

  Subclass<ElasticNet>(module, "ElasticNet")
      .def(py::init([](double l1_ratio, bool nonnegative) {
        return std::make_shared<ElasticNet>(l1_ratio, Vector(), nonnegative);
      }))
      .def(py::init([](double l1_ratio, bool nonnegative, const Doubles& weights) {
        return std::make_shared<ElasticNet>(l1_ratio, to_vector(weights), nonnegative);
      }));
  module.def("elastic_net_norm", [](const Doubles& vectors, double k) {
    return measure_each(vectors, -1, [k](View w) { return elastic_net_norm(w, k); });
  });

  Subclass<KSupport>(module, "KSupport")
      .def(py::init([](Index k, bool squared, bool search) {
        return std::make_shared<KSupport>(
            k, squared, search ? KSupport::Method::search : KSupport::Method::linear);
      }))
      .def("norm", measurer(&KSupport::norm))
      .def("project", mapper(&KSupport::project, "radius"));
}

}  // namespace structsparse::bindings
