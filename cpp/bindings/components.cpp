#include <pybind11/stl.h>

#include "bindings/blocks.hpp"
#include "components/cardinality.hpp"
#include "components/half_planes.hpp"
#include "components/projector.hpp"
#include "components/synthesis.hpp"
#include "penalties/latent_group.hpp"

namespace structsparse::bindings {
namespace {

/// A rule, and the length of the components that it takes, or −1.
struct Rule {
  std::unique_ptr<ComponentRule> rule;
  Index size;
};

template <class Kind>
Rule prox_rule(const Kind& penalty, bool is_squared, Index max_count) {
  PenaltyOperators operators{[&](View w) { return penalty.value(w); },
                             [&](View v, double step, Span x) { penalty.prox(v, step, x); },
                             {}};
  if (!is_squared) operators.dual_norm = [&](View u) { return penalty.dual_norm(u); };
  return {make_prox_rule(std::move(operators), max_count), penalty.size()};
}

template <class Compute>
auto released(Compute compute) {
  const LongCall call;
  return compute();
}

py::tuple synthesis(const CenteredMatrix& data, const Rule& rule, Index count, double alpha,
                    bool is_nonnegative, double tolerance, Index max_rounds, std::uint64_t seed) {
  require(count > 0 && count <= INT32_MAX, "Bad count of components ", count);
  require(rule.size < 0 || rule.size == data.columns(), "The penalty is for ", rule.size,
          " features, but X has ", data.columns());
  const Synthesis fit = released([&] {
    return synthesize(data, *rule.rule,
                      {count, alpha, is_nonnegative, tolerance, max_rounds, seed});
  });
  return py::make_tuple(to_rows(fit.components.all()), fit.alpha, fit.rounds, fit.has_converged);
}

py::tuple projector(const CenteredMatrix& data, double divisor, const Doubles& l1, double l2,
                    const Integers& max_counts, double tolerance, Index max_rounds) {
  require(l1.size() > 0 && (max_counts.size() == 0 || (max_counts.size() == l1.size() &&
                                                       std::ranges::min(view(max_counts)) > 0)),
          "The counts do not fit the components");
  const ProjectorOptions options{divisor,   to_vector(l1), l2, to_vector(max_counts),
                                 tolerance, max_rounds};
  const Projector fit = released([&] { return fit_projector(data, options); });
  return py::make_tuple(to_rows(fit.components.all()), to_array(fit.l1), fit.rounds,
                        fit.has_converged);
}

/// Of `entries` and `data`, either may be missing.
py::tuple cardinalities(const std::optional<Doubles>& entries, const CenteredMatrix* data,
                        double divisor, double deficit, const Integers& counts, Deflation deflation,
                        bool relaxes, double tolerance, Index max_steps) {
  std::optional<ConstBlock> stored;
  if (entries) {
    stored = rows_of(*entries);
    require(stored->rows == stored->columns && (!data || data->columns() == stored->rows) &&
                std::isfinite(max_magnitude(view(*entries))),
            "The covariance must be square and finite");
  }
  require(stored || (data && !relaxes), "The covariance is missing");
  Covariance covariance(stored, data, divisor, deficit);
  require(counts.size() > 0 && std::ranges::min(view(counts)) > 0 && covariance.size() > 0,
          "The counts must be positive");
  const CardinalityOptions options{deflation, relaxes, tolerance, max_steps};
  const CardinalityFit fit =
      released([&] { return fit_cardinalities(std::move(covariance), view(counts), options); });
  return py::make_tuple(to_rows(fit.components.all()), to_array(fit.upper_bounds),
                        fit.has_converged);
}

}  // namespace

void bind_components(py::module_& module) {
  py::class_<Rule>(module, "ComponentRule")
      .def(py::init([](const Penalty& penalty, Index max_count) {
             return prox_rule(penalty, penalty.degree() == 2, max_count);
           }),
           py::keep_alive<1, 2>())
      .def(py::init([](const LatentGroup& penalty, Index max_count) {
             return prox_rule(penalty, false, max_count);
           }),
           py::keep_alive<1, 2>())
      .def(py::init([](Index max_count) {
        require(max_count > 0, "The count must be positive");
        return Rule{make_prox_rule({}, max_count), -1};
      }))
      .def(py::init([](const Integers& heights, const Integers& tops, double exponent,
                       Index max_count) {
        auto rule = std::make_unique<HalfPlanes>(view(heights), view(tops), exponent, max_count);
        return Rule{std::move(rule), heights.size() / tops.size()};
      }));

  py::enum_<Deflation>(module, "Deflation")
      .value("hotelling", Deflation::hotelling)
      .value("projection", Deflation::projection)
      .value("schur", Deflation::schur);

  py::class_<CenteredMatrix>(module, "CenteredMatrix")
      .def(py::init([](std::shared_ptr<Storage> storage, bool center) {
             return released([&] { return CenteredMatrix(storage, center); });
           }),
           py::keep_alive<1, 2>())
      .def_property_readonly("means",
                             [](const CenteredMatrix& self) { return to_array(self.means()); })
      .def_property_readonly("squares",
                             [](const CenteredMatrix& self) { return to_array(self.squares()); })
      .def("scores",
           [](const CenteredMatrix& self, const Doubles& components) {
             const ConstBlock right = rows_of(components);
             require(right.rows == self.columns(), "The components do not fit X");
             return to_rows(released([&] { return self.multiply(right); }).all());
           })
      .def("synthesize", synthesis)
      .def("fit_projector", projector);

  module.def("fit_cardinalities", cardinalities);
}

}  // namespace structsparse::bindings
