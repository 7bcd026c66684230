#include <pybind11/stl.h>

#include "base/errors.hpp"
#include "bindings/bindings.hpp"
#include "solvers/held_out.hpp"
#include "solvers/path.hpp"

namespace structsparse::bindings {
namespace {

/// A `ProblemSpec` with the Python objects that it refers to.
struct Spec {
  ProblemSpec spec;
  py::tuple owners;
};

Spec make_spec(const py::object& storage, const Doubles& targets, const Doubles& weights,
               const Doubles& offset, std::string loss, double delta,
               std::shared_ptr<Penalty> penalty, const Integers& features, bool has_intercept,
               bool standardize, const Integers& own_starts, const Integers& own_rows) {
  return {{storage.cast<std::shared_ptr<Storage>>(), view(targets), view(weights), view(offset),
           std::move(loss), delta, std::move(penalty), to_vector(features), has_intercept,
           standardize, Runs{to_vector(own_starts)}, view(own_rows)},
          py::make_tuple(storage, targets, weights, offset, own_rows)};
}

void check_point(const Problem& problem, const Point& point) {
  require(ssize(point.intercepts) == problem.outputs() &&
              point.values.size() == point.variables.size() &&
              std::ranges::all_of(point.variables,
                                  [&](Index j) { return j >= 0 && j < problem.variables(); }),
          "The coefficients do not fit this problem");
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::class_<Spec>(module, "Spec")
      .def(py::init(&make_spec), "storage"_a, "targets"_a, "weights"_a, "offset"_a, "loss"_a,
           "delta"_a, "penalty"_a, "features"_a, "has_intercept"_a, "standardize"_a, "own_starts"_a,
           "own_rows"_a);

  py::class_<Point>(module, "Point")
      .def(
          py::init([](const Integers& variables, const Doubles& values, const Doubles& intercepts) {
            return Point{to_vector(variables), to_vector(values), to_vector(intercepts)};
          }))
      .def("__reduce__",
           [](const py::object& self) {
             return py::make_tuple(py::type::of(self),
                                   py::make_tuple(self.attr("variables"), self.attr("values"),
                                                  self.attr("intercepts")));
           })
      .def_property_readonly("variables",
                             [](const Point& self) { return to_array(self.variables); })
      .def_property_readonly("values", [](const Point& self) { return to_array(self.values); })
      .def_property_readonly("intercepts",
                             [](const Point& self) { return to_array(self.intercepts); })
      .def_property_readonly("size", [](const Point& self) { return self.values.size(); });

  py::class_<Fit>(module, "Fit")
      .def_readonly("point", &Fit::point)
      .def_readonly("gap", &Fit::gap)
      .def_readonly("allowed_gap", &Fit::allowed_gap)
      .def_readonly("rounds", &Fit::rounds);

  py::class_<PathSolver>(module, "PathSolver")
      .def(py::init([](const Spec& spec, double tolerance, Index max_rounds, bool use_fista,
                       Index expected_fits) {
             const LongCall call;
             return std::make_unique<PathSolver>(
                 make_problem(spec.spec),
                 PathOptions{tolerance, max_rounds, use_fista, expected_fits});
           }),
           py::keep_alive<1, 2>(), "spec"_a, "tolerance"_a, "max_rounds"_a, "use_fista"_a,
           "expected_fits"_a)
      .def_property_readonly("null_objective", &PathSolver::null_objective)
      .def_property_readonly(
          "scales",
          [](const PathSolver& self) { return to_array(self.problem().design().reading().scales); })
      .def("reference_alpha", &PathSolver::reference_alpha, py::call_guard<LongCall>())
      .def("start_from",
           [](PathSolver& self, const Point& point, double alpha) {
             check_point(self.problem(), point);
             const LongCall call;
             self.start_from(point, alpha);
           })
      .def("solve", [](PathSolver& self, const Doubles& alphas) {
        const LongCall call;
        return self.solve(view(alphas));
      });

  py::class_<HeldOut>(module, "HeldOut")
      .def(py::init([](const Spec& spec) {
             const LongCall call;
             return std::make_unique<HeldOut>(spec.spec);
           }),
           py::keep_alive<1, 2>())
      .def("losses", [](HeldOut& self, const std::vector<Point>& points) {
        const LongCall call;
        for (const Point& point : points) check_point(self.problem(), point);
        return self.losses(points);
      });
}

}  // namespace structsparse::bindings
