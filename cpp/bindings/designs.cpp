#include "base/errors.hpp"
#include "bindings/bindings.hpp"
#include "designs/dense_storage.hpp"
#include "designs/operator_storage.hpp"
#include "designs/sparse_storage.hpp"

namespace structsparse::bindings {
namespace {

/// Whether the array holds `Narrow` rather than `Wide` numbers.
template <class Narrow, class Wide>
bool is_narrow(const py::array& array) {
  const bool narrow = array.dtype().equal(py::dtype::of<Narrow>());
  require(narrow || array.dtype().equal(py::dtype::of<Wide>()), "X has an unsupported dtype");
  return narrow;
}

std::shared_ptr<Storage> dense_storage(const py::array& x) {
  require(x.ndim() == 2 && x.size() > 0, "X must be a matrix with rows and columns");
  const auto is_contiguous = [&](int axis) {
    return x.shape(axis) == 1 || x.strides(axis) == x.itemsize();
  };
  // A single column is both, and is read faster as one line.
  const bool row_major = is_contiguous(1) && !(is_contiguous(0) && x.shape(1) == 1);
  require(row_major || is_contiguous(0), "X must have contiguous rows or columns");
  return std::make_shared<DenseStorage>(
      x.shape(0), x.shape(1),
      DenseStorage::Layout{x.data(), is_narrow<float, double>(x), row_major,
                           x.strides(row_major ? 0 : 1) / x.itemsize()});
}

std::shared_ptr<Storage> sparse_storage(const py::array& starts, const py::array& indices,
                                        const py::array& values, Index rows, Index columns,
                                        bool row_major) {
  require(rows > 0 && columns > 0, "X must be a matrix with rows and columns");
  require(starts.size() == (row_major ? rows : columns) + 1 &&
              starts.dtype().equal(indices.dtype()) &&
              (starts.flags() & indices.flags() & values.flags() & py::array::c_style),
          "X is a broken sparse matrix: its arrays do not fit its shape");
  const SparseLayout layout{row_major,
                            is_narrow<float, double>(values),
                            !is_narrow<std::int32_t, std::int64_t>(indices),
                            starts.data(),
                            indices.data(),
                            values.data(),
                            std::min(indices.size(), values.size())};
  const LongCall call;
  return make_sparse_storage(rows, columns, layout);
}

/// `product` is borrowed: the storage's Python object keeps it alive.
OperatorStorage::Product as_product(py::handle product) {
  return [product](ConstBlock in, Block out) {
    using Columnwise = py::array_t<double, py::array::f_style | py::array::forcecast>;
    const py::gil_scoped_acquire gil;
    Columnwise argument({in.rows, in.columns});
    copy(in, Block{argument.mutable_data(), in.rows, in.columns, in.rows});
    const Columnwise result = product(argument);
    require(result.size() == out.rows * out.columns, "The operator X returned the wrong shape");
    require(std::isfinite(max_magnitude(view(result))), "The operator X returned NaN or infinity");
    copy(as_const_block(view(result), out.columns), out);
  };
}

std::shared_ptr<Storage> operator_storage(py::handle forward, py::handle transposed, Index rows,
                                          Index columns) {
  require(rows > 0 && columns > 0, "X must be a matrix with rows and columns");
  return std::make_shared<OperatorStorage>(rows, columns, as_product(forward),
                                           as_product(transposed));
}

}  // namespace

void bind_designs(py::module_& module) {
  py::class_<Storage, std::shared_ptr<Storage>>(module, "Storage")
      .def_property_readonly("cost", &Storage::cost)
      .def_property_readonly("vectors_per_pass", &Storage::vectors_per_pass);
  module.def("dense_storage", dense_storage, py::keep_alive<0, 1>());
  module.def("sparse_storage", sparse_storage, py::keep_alive<0, 1>(), py::keep_alive<0, 2>(),
             py::keep_alive<0, 3>());
  module.def("operator_storage", operator_storage, py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
}

}  // namespace structsparse::bindings
