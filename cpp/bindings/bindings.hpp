#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "base/interrupt.hpp"
#include "base/vector.hpp"

namespace structsparse::bindings {

namespace py = pybind11;
using namespace py::literals;

/// An array of another type is copied, and so is a misaligned one, as unpickling can leave it.
inline constexpr int kConverted =
    int{py::array::forcecast} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;

using Doubles = py::array_t<double, py::array::c_style | kConverted>;
using Integers = py::array_t<Index, py::array::c_style | kConverted>;

template <class Number, int kFlags>
std::span<const Number> view(const py::array_t<Number, kFlags>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class Number, int kFlags>
std::vector<Number> to_vector(const py::array_t<Number, kFlags>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class Values>
auto to_array(const Values& values) {
  return py::array_t<std::ranges::range_value_t<Values>>(ssize(values), values.data());
}

/// Throws on Ctrl-C, or when the job that this thread works for has been cancelled.
void check_interrupt();

/// While alive, the GIL is released and the core can be interrupted.
class LongCall {
  InterruptScope scope_{check_interrupt};
  py::gil_scoped_release release_;
};

void bind_runtime(py::module_& module);
void bind_designs(py::module_& module);
void bind_blocked(py::module_& module);
void bind_penalties(py::module_& module);
void bind_structured_penalties(py::module_& module);
void bind_matrix_penalties(py::module_& module);
void bind_completion(py::module_& module);
void bind_coding(py::module_& module);
void bind_images(py::module_& module);
void bind_components(py::module_& module);
void bind_solvers(py::module_& module);

}  // namespace structsparse::bindings
