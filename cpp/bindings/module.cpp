#include "bindings/bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace structsparse::bindings;
  module.doc() = "The C++ core. Its interface is private to the package.";
  bind_runtime(module);
  bind_designs(module);
  bind_blocked(module);
  bind_penalties(module);
  bind_structured_penalties(module);
  bind_matrix_penalties(module);
  bind_solvers(module);
  bind_completion(module);
  bind_coding(module);
  bind_components(module);
  bind_images(module);
}
