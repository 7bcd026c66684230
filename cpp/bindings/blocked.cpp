// The core's remote storage, served by Python's `BlockedMatrix`.
#include <pybind11/stl.h>

#include "bindings/blocks.hpp"
#include "designs/remote_storage.hpp"

namespace structsparse::bindings {
namespace {

using Lock = py::gil_scoped_acquire;

py::tuple to_tuple(const Reading& reading) {
  return py::make_tuple(to_array(reading.rows), to_array(reading.centers),
                        to_array(reading.scales));
}

void add_answer(double factor, const Doubles& answer, Block out) {
  const ConstBlock found = rows_of(answer);
  require(found.rows == out.rows && found.columns == out.columns, "A block gave the wrong shape");
  for (Index v = 0; v < out.columns; ++v) add(factor, found.column(v), out.column(v));
}

class PythonHeldColumns final : public HeldColumns {
 public:
  PythonHeldColumns(py::object held, Index rows) : held_(std::move(held)), rows_(rows) {}
  ~PythonHeldColumns() override {
    const Lock lock;
    held_ = py::object();
  }

  void choose(IndexView features) override {
    const Lock lock;
    held_.attr("choose")(to_array(features));
  }

  void add_product(ConstBlock factors, Block out) const override {
    const Lock lock;
    add_answer(1, held_.attr("multiply")(to_rows(factors)), out);
  }

  void add_correlations(ConstBlock vectors, Block out) const override {
    const Lock lock;
    add_answer(1, held_.attr("correlate")(to_rows(vectors)), out);
  }

  std::vector<WeightedSums> sums(IndexView slots, View weights) const override {
    const Lock lock;
    Vector found(2 * slots.size(), 0.0);
    add_answer(1, held_.attr("sums")(to_array(slots), to_array(weights)), as_block(found, 2));
    std::vector<WeightedSums> sums;
    for (Index j = 0; j < ssize(slots); ++j) sums.push_back({found[j], found[ssize(slots) + j]});
    return sums;
  }

  void add_gram(double factor, std::span<const WeightedColumn> left,
                std::span<const WeightedColumn> right, Block out) const override {
    const Lock lock;
    std::vector<const double*> seen;
    py::list weights;
    // Each column's slot, and the number of its weights or −1.
    const auto describe = [&](std::span<const WeightedColumn> columns) {
      Indices slots, numbers;
      for (const WeightedColumn& column : columns) {
        const Index number = std::ranges::find(seen, column.weights) - seen.begin();
        if (column.weights && number == ssize(seen)) {
          seen.push_back(column.weights);
          weights.append(to_array(View(column.weights, rows_)));
        }
        slots.push_back(column.slot);
        numbers.push_back(column.weights ? number : -1);
      }
      return py::make_tuple(to_array(slots), to_array(numbers));
    };
    const py::tuple rows = describe(right), columns = describe(left);
    add_answer(factor, held_.attr("products")(rows, columns, weights), out);
  }

 private:
  py::object held_;
  Index rows_;
};

class PythonStorage final : public RemoteStorage {
 public:
  /// `matrix` is borrowed: the storage's Python object keeps it alive.
  PythonStorage(py::handle matrix, Index rows, Index columns, GatherLimits limits)
      : RemoteStorage(rows, columns, limits), matrix_(matrix) {}

  ColumnMoments moments(IndexView rows, View weights, bool) const override {
    const Lock lock;
    const auto [means, variances, centers] =
        matrix_.attr("moments")(to_array(rows), to_array(weights))
            .cast<std::tuple<Doubles, Doubles, Doubles>>();
    if (counts_.empty()) counts_ = to_vector(Integers(matrix_.attr("counts")));
    return {to_vector(means), to_vector(variances), to_vector(centers)};
  }

  void add_correlations(const Reading& reading, ConstBlock vectors, Block out) const override {
    const Lock lock;
    add_answer(1, matrix_.attr("correlate")(to_rows(vectors), to_tuple(reading)), out);
  }

  void add_product(const Reading& reading, ConstBlock coefficients, Block out) const override {
    const Lock lock;
    add_answer(1, matrix_.attr("multiply")(to_rows(coefficients), to_tuple(reading)), out);
  }

  Matrix gram(const Reading& reading, View weights, ConstBlock y) const override {
    const Lock lock;
    Matrix gram = zeros(columns() + y.columns, columns() + y.columns);
    add_answer(1, matrix_.attr("gram")(to_tuple(reading), to_array(weights), to_rows(y)),
               gram.all());
    return gram;
  }

 private:
  /// Some rows, from `first_row` on, of the columns in `slots`.
  struct Piece {
    Index first_row;
    Indices slots;
    py::object values;
  };

  std::vector<Piece> fetch(const Reading& reading, IndexView features) const {
    std::vector<Piece> pieces;
    for (const py::handle item : matrix_.attr("gather")(to_tuple(reading), to_array(features))) {
      auto [first_row, slots, values] = item.cast<std::tuple<Index, Integers, py::object>>();
      pieces.push_back({first_row, to_vector(slots), std::move(values)});
    }
    return pieces;
  }

  IndexView counts() const override { return counts_; }

  void gather(const Reading& reading, IndexView features, Block out) const override {
    const Lock lock;
    for (Piece& piece : fetch(reading, features)) {
      const Doubles values(py::object(std::move(piece.values)).attr("T"));
      for (Index j = 0; j < ssize(piece.slots); ++j)
        copy(rows_of(values).column(j), out.column(piece.slots[j]).subspan(piece.first_row));
    }
  }

  void gather(const Reading& reading, IndexView features,
              std::span<SparseColumns::Writer> out) const override {
    const Lock lock;
    Indices room = take(counts_, features);
    for (const Piece& piece : fetch(reading, features)) {
      const Integers starts(piece.values.attr("indptr")), rows(piece.values.attr("indices"));
      const Doubles values(piece.values.attr("data"));
      for (Index j = 0; j < ssize(piece.slots); ++j) {
        const Index slot = piece.slots[j], first = starts.at(j), last = starts.at(j + 1);
        require((room[slot] -= last - first) >= 0, "A block of X changed between two readings");
        for (Index e = first; e < last; ++e)
          out[slot].push(piece.first_row + rows.data()[e], values.data()[e]);
      }
    }
  }

  std::unique_ptr<HeldColumns> hold(const Reading& reading) const override {
    const Lock lock;
    return std::make_unique<PythonHeldColumns>(matrix_.attr("hold")(to_tuple(reading)),
                                               ssize(reading.rows));
  }

  py::handle matrix_;
  mutable Indices counts_;
};

}  // namespace

void bind_blocked(py::module_& module) {
  module.def(
      "blocked_storage",
      [](py::handle matrix, Index rows, Index columns, double preferred_bytes,
         double most_bytes) -> std::shared_ptr<Storage> {
        return std::make_shared<PythonStorage>(matrix, rows, columns,
                                               GatherLimits{preferred_bytes, most_bytes});
      },
      py::keep_alive<0, 1>());
}

}  // namespace structsparse::bindings
