// BLAS, threads, interrupts and instruction sets.
#include <atomic>
#include <string_view>

#include "base/blas.hpp"
#include "base/parallel.hpp"
#include "bindings/bindings.hpp"

namespace structsparse::bindings {
namespace {

/// Lets the thread that receives Ctrl-C stop the workers, which receive no signals.
struct Crew {
  std::atomic<bool> is_cancelled = false;
};

thread_local std::shared_ptr<const Crew> crew;

void* find_in_scipy(const char* name) {
  for (const char* module : {"scipy.linalg.cython_blas", "scipy.linalg.cython_lapack"}) {
    const py::dict table = py::module_::import(module).attr("__pyx_capi__");
    if (!table.contains(name)) continue;
    const auto capsule = table[name].cast<py::capsule>();
    const std::string_view signature = capsule.name();
    if (signature.find("(int *") == signature.npos && signature.find(" int *") == signature.npos) {
      throw py::import_error("structsparse needs a SciPy whose BLAS takes 32-bit integers");
    }
    return capsule.get_pointer();
  }
  throw py::import_error(std::string("SciPy does not export ") + name);
}

}  // namespace

void check_interrupt() {
  if (crew) {
    if (crew->is_cancelled) throw std::runtime_error("The job was cancelled");
    return;
  }
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void bind_runtime(py::module_& module) {
  simd::kernels();  // so that a bad STRUCTSPARSE_ISA fails the import
  blas::load(find_in_scipy);

  module.def("instruction_set", [] { return simd::kernels().name; });
  module.def("cap_instruction_set", simd::cap_instruction_set, "name"_a);
  module.def("max_threads", max_threads);
  module.def("set_max_threads", set_max_threads, "threads"_a);
  py::class_<Crew, std::shared_ptr<Crew>>(module, "Crew")
      .def(py::init())
      .def("cancel", [](Crew& self) { self.is_cancelled = true; })
      .def("join", [](std::shared_ptr<Crew> self, int threads) {
        crew = std::move(self);
        set_max_threads(threads);
      });
}

}  // namespace structsparse::bindings
