#include "bindings/vectors.hpp"
#include "penalties/spectral.hpp"
#include "penalties/subspace_ridge.hpp"

namespace structsparse::bindings {

void bind_matrix_penalties(py::module_& module) {
  Subclass<Spectral>(module, "Spectral")
      .def(py::init([](std::shared_ptr<Penalty> inner, Index outputs, Index features) {
        require(outputs > 0 && features > 0, "The matrix is empty");
        return std::make_shared<Spectral>(std::move(inner), features, outputs);
      }));

  Subclass<SubspaceRidge>(module, "SubspaceRidge")
      .def(py::init([](const Doubles& basis, Index features) {
        require(basis.ndim() == 2 && basis.size() > 0 && features > 0, "The basis is empty");
        return std::make_shared<SubspaceRidge>(features, basis.shape(1), to_vector(basis));
      }));
}

}  // namespace structsparse::bindings
