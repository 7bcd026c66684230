#include <pybind11/stl.h>

#include "bindings/blocks.hpp"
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
  // A single column is read fastest as one line.
  const bool row_major =
      x.shape(1) > 1 && (x.shape(0) == 1 || std::abs(x.strides(1)) <= std::abs(x.strides(0)));
  const Index stride = x.strides(row_major ? 0 : 1), step = x.strides(row_major ? 1 : 0);
  const bool is_single = x.dtype().equal(py::dtype::of<float>());
  if ((is_single || x.dtype().equal(py::dtype::of<double>())) && step == x.itemsize()) {
    return std::make_shared<DenseStorage>(
        x.shape(0), x.shape(1), DenseStorage::Layout{x.data(), is_single, row_major, stride});
  }
  const ElementReader reader =
      find_reader(x.dtype().kind(), x.itemsize(), !x.dtype().attr("isnative").cast<bool>());
  require(reader, "X has an unsupported dtype");
  return std::make_shared<DenseStorage>(
      x.shape(0), x.shape(1),
      DenseStorage::Layout{x.data(), false, row_major, stride, reader, step});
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
    using Columnwise = py::array_t<double, py::array::f_style | kConverted>;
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

/// Rows, centres and scales. No rows means all, and no centres or scales means none.
using GivenReading = std::tuple<std::optional<Integers>, Doubles, Doubles>;

Indices checked_indices(const std::optional<Integers>& given, Index size) {
  if (!given) return index_range(0, size);
  require(std::ranges::all_of(view(*given), [&](Index i) { return i >= 0 && i < size; }),
          "An index is outside X");
  return to_vector(*given);
}

Reading make_reading(const Storage& storage, const GivenReading& given) {
  const auto& [rows, centers, scales] = given;
  Reading reading{checked_indices(rows, storage.rows()), to_vector(centers), to_vector(scales)};
  require(!reading.rows.empty() && ssize(reading.rows) <= storage.rows(), "The rows do not fit X");
  reading.centers.resize(storage.columns(), 0.0);
  reading.scales.resize(storage.columns(), 1.0);
  reading.is_centered = count_nonzero(reading.centers) > 0;
  return reading;
}

/// A new array, whose rows `write` fills as the columns of a block.
template <class Write>
Doubles make_rows(Index count, Index length, Write write) {
  Doubles result({count, length});
  const Block out{result.mutable_data(), length, count, length};
  const LongCall call;
  write(out);
  return result;
}

Doubles multiply(const Storage& storage, const Doubles& vectors, const GivenReading& given,
                 bool is_transposed) {
  const Reading reading = make_reading(storage, given);
  const ConstBlock in = rows_of(vectors);
  const Index rows = ssize(reading.rows), columns = storage.columns();
  require(in.rows == (is_transposed ? rows : columns), "The vectors do not fit X");
  return make_rows(in.columns, is_transposed ? columns : rows, [&](Block out) {
    fill(out, 0);
    is_transposed ? storage.add_correlations(reading, in, out)
                  : storage.add_product(reading, in, out);
  });
}

Doubles moments(const Storage& storage, const std::optional<Integers>& given,
                const Doubles& weights) {
  const Indices rows = checked_indices(given, storage.rows());
  require(!rows.empty() && ssize(rows) == weights.size(), "The weights do not fit X");
  return make_rows(3, storage.columns(), [&, weights = view(weights)](Block out) {
    const ColumnMoments found = storage.moments(rows, weights, true);
    copy(found.means, out.column(0));
    copy(found.variances, out.column(1));
    copy(found.centers, out.column(2));
  });
}

Doubles gram(const Storage& storage, const GivenReading& given, const Doubles& weights,
             const Doubles& targets) {
  const Reading reading = make_reading(storage, given);
  const ConstBlock y = rows_of(targets);
  require(storage.has_gram() && y.rows == ssize(reading.rows) && y.rows == weights.size(),
          "The targets do not fit X");
  const Index side = storage.columns() + y.columns;
  return make_rows(side, side, [&, weights = view(weights)](Block out) {
    copy(storage.gram(reading, weights, y).all(), out);
    mirror_lower(out);
  });
}

Doubles gather(const Storage& storage, const GivenReading& given, const Integers& wanted) {
  const auto* dense = dynamic_cast<const DenseStorage*>(&storage);
  require(dense, "X is not dense");
  const Reading reading = make_reading(storage, given);
  const Indices features = checked_indices(wanted, storage.columns());
  return make_rows(ssize(features), ssize(reading.rows),
                   [&](Block out) { dense->gather(reading, features, out); });
}

}  // namespace

void bind_designs(py::module_& module) {
  py::class_<Storage, std::shared_ptr<Storage>>(module, "Storage")
      .def_property_readonly("cost", &Storage::cost)
      .def_property_readonly("vectors_per_pass", &Storage::vectors_per_pass)
      .def_property_readonly("is_remote", &Storage::is_remote)
      .def("multiply",
           [](const Storage& self, const Doubles& coefficients, const GivenReading& reading) {
             return multiply(self, coefficients, reading, false);
           })
      .def("correlate",
           [](const Storage& self, const Doubles& vectors, const GivenReading& reading) {
             return multiply(self, vectors, reading, true);
           })
      .def("moments", moments)
      .def("gram", gram)
      .def("gather", gather);
  module.def("dense_storage", dense_storage, py::keep_alive<0, 1>());
  module.def("sparse_storage", sparse_storage, py::keep_alive<0, 1>(), py::keep_alive<0, 2>(),
             py::keep_alive<0, 3>());
  module.def("operator_storage", operator_storage, py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
}

}  // namespace structsparse::bindings
