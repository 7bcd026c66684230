#include "bindings/vectors.hpp"
#include "penalties/elastic_net.hpp"
#include "penalties/k_support.hpp"
#include "penalties/sum.hpp"

namespace structsparse::bindings {

void bind_penalties(py::module_& module) {
  with_operators(py::class_<Penalty, std::shared_ptr<Penalty>>(module, "Penalty"))
      .def_property_readonly("degree", &Penalty::degree)
      .def("alpha_max", measurer(&Penalty::alpha_max))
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
