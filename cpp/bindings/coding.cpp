#include <pybind11/stl.h>

#include "base/parallel.hpp"
#include "bindings/blocks.hpp"
#include "factorization/column_updates.hpp"
#include "factorization/joint_pursuit.hpp"

namespace structsparse::bindings {
namespace {

using Flags = py::array_t<bool, py::array::c_style | py::array::forcecast>;

/// `Signals` with the arrays that it refers to.
struct OwnedSignals {
  Signals view;
  py::tuple owners;
};

OwnedSignals dense_signals(const Doubles& values, const std::optional<Flags>& mask) {
  const ConstBlock block = rows_of(values);
  require(!mask || mask->size() == values.size(), "mask does not have the shape of X");
  return {{block.columns, block.rows, block.data, nullptr, nullptr, mask ? mask->data() : nullptr},
          py::make_tuple(values, mask)};
}

OwnedSignals sparse_signals(const Integers& starts, const Integers& positions,
                            const Doubles& values, Index features) {
  require(starts.size() > 0 && view(starts)[0] >= 0 && std::ranges::is_sorted(view(starts)) &&
              view(starts).back() <= std::min(positions.size(), values.size()) &&
              std::ranges::all_of(view(positions), [&](Index j) { return j >= 0 && j < features; }),
          "X is a broken sparse matrix: its arrays do not fit its shape");
  return {{starts.size() - 1, features, values.data(), starts.data(), positions.data()},
          py::make_tuple(starts, positions, values)};
}

/// values[rows], on all the cores and fetched ahead: a shuffled batch is a cache miss for each row.
Doubles take_rows(const Doubles& values, const Integers& rows) {
  constexpr Index kAhead = 4, kFetchedNumbers = 256;
  const ConstBlock from = rows_of(values);
  const IndexView chosen = view(rows);
  require(std::ranges::all_of(chosen, [&](Index i) { return i >= 0 && i < from.columns; }),
          "A row is outside X");
  Doubles result({ssize(chosen), from.rows});
  const Block to{result.mutable_data(), from.rows, ssize(chosen), from.rows};
  {
    const LongCall call;
    parallel_ranges(to.columns, 8.0 * to.rows, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const View coming = from.column(chosen[std::min(i + kAhead, last - 1)]);
        for (Index j = 0; j < std::min(to.rows, kFetchedNumbers); j += 8)
          __builtin_prefetch(&coming[j]);
        copy(from.column(chosen[i]), to.column(i));
      }
    });
  }
  return result;
}

/// How to code: by a penalty, by matching pursuit, or with neither, by the nearest atom.
struct Method {
  CodingProblem problem;
  std::optional<PursuitLimits> limits;

  std::unique_ptr<Coder> make_coder(ConstBlock dictionary, const Signals& signals) const {
    const bool uses_gram = suits_gram(dictionary, signals);
    if (limits && problem.set_size > 1)
      return make_joint_coder(dictionary, *limits, problem.set_size);
    if (limits) return std::make_unique<PursuitCoder>(dictionary, *limits, uses_gram);
    if (!problem.penalty) return make_nearest_coder(dictionary);
    if (PursuitCoder::can_solve(problem))
      return std::make_unique<PursuitCoder>(dictionary, problem, uses_gram);
    return std::make_unique<ProximalCoder>(dictionary, problem, uses_gram);
  }
};

Codes encode(const Method& method, const OwnedSignals& signals, const Doubles& atoms,
             std::optional<Writable> out) {
  const ConstBlock dictionary = rows_of(atoms);
  require(
      dictionary.rows == signals.view.features && atoms.size() > 0 && method.problem.set_size > 0,
      "The dictionary does not fit the signals");
  const Block dense = out ? rows_of(*out, signals.view.count, dictionary.columns) : Block{};
  const LongCall call;
  return method.make_coder(dictionary, signals.view)->encode(signals.view, dense);
}

Index count_atoms(const OwnedSignals& signals, const Codes& codes, const Writable& atoms) {
  require(codes.count() == signals.view.count &&
              std::ranges::all_of(codes.atoms, [k = atoms.shape(0)](Index j) { return j < k; }),
          "The codes do not fit the signals and the atoms");
  return atoms.shape(0);
}

}  // namespace

void bind_coding(py::module_& module) {
  py::class_<OwnedSignals>(module, "Signals")
      .def(py::init(&dense_signals))
      .def(py::init(&sparse_signals));

  py::class_<Codes>(module, "Codes")
      .def_property_readonly("starts", [](const Codes& self) { return to_array(self.starts); })
      .def_property_readonly("atoms", [](const Codes& self) { return to_array(self.atoms); })
      .def_property_readonly("values", [](const Codes& self) { return to_array(self.values); })
      .def_property_readonly("squared_errors",
                             [](const Codes& self) { return to_array(self.squared_errors); })
      .def("used",
           [](const Codes& self, Index count) {
             Flags is_used(count);
             bool* flags = is_used.mutable_data();
             std::fill_n(flags, count, false);
             for (const Index j : self.atoms) {
               if (j < count) flags[j] = true;
             }
             return is_used;
           })
      .def("merged",
           [](const Codes& self, const Integers& atom_of) { return self.merged(view(atom_of)); })
      .def("total_penalty",
           [](const Codes& self, const Penalty& penalty, Index atoms) {
             require(penalty.size() < 0 || penalty.size() == atoms,
                     "The penalty does not fit the codes");
             const LongCall call;
             return self.total(atoms, [&](View code) { return penalty.value(code); });
           })
      .def_readonly("shortfalls", &Codes::shortfalls);

  py::class_<Method>(module, "CodingMethod")
      .def(py::init())
      .def(py::init(
          [](std::shared_ptr<Penalty> penalty, double alpha, double tolerance, Index set_size) {
            return Method{{std::move(penalty), alpha, tolerance, set_size}, {}};
          }))
      .def(py::init([](Index max_count, double mean_squared_error, Index set_size) {
        return Method{{nullptr, 0, 0, set_size}, PursuitLimits{max_count, mean_squared_error}};
      }))
      .def("encode", encode, "signals"_a, "atoms"_a, "out"_a.noconvert() = py::none());

  py::enum_<AtomSet>(module, "AtomSet")
      .value("ball", AtomSet::ball)
      .value("nonnegative_ball", AtomSet::nonnegative_ball)
      .value("nonnegative_l1_ball", AtomSet::nonnegative_l1_ball)
      .value("anywhere", AtomSet::anywhere);

  module.def(
      "accumulate",
      [](const OwnedSignals& signals, const Codes& codes, double decay, Writable gram,
         Writable products) {
        const Index k = count_atoms(signals, codes, gram);
        require(!signals.view.mask, "These statistics take no mask");
        const Block left = rows_of(gram, k, k), right = rows_of(products, k, signals.view.features);
        const LongCall call;
        accumulate(signals.view, codes, decay, left, right);
      },
      "signals"_a, "codes"_a, "decay"_a, "gram"_a.noconvert(), "products"_a.noconvert());

  module.def("take_rows", take_rows);
  module.def(
      "update_atoms",
      [](const Doubles& gram, const Doubles& products, AtomSet set, Index sweeps, Writable atoms) {
        const ConstBlock left = rows_of(gram), right = rows_of(products);
        require(left.rows == right.columns && left.columns == right.columns,
                "The statistics do not fit together");
        const Block columns = rows_of(atoms, right.columns, right.rows);
        const LongCall call;
        for (Index sweep = 0; sweep < sweeps; ++sweep) {
          update_columns(
              left, right, [set](Index, double, Span atom) { project(set, {}, atom); }, columns);
        }
      },
      "gram"_a, "products"_a, "set"_a, "sweeps"_a, "atoms"_a.noconvert());

  module.def(
      "update_masked_atoms",
      [](const OwnedSignals& signals, const Codes& codes, AtomSet set, double decay,
         Writable curvatures, Writable pulls, Writable atoms) {
        const Index k = count_atoms(signals, codes, atoms), m = signals.view.features;
        require(signals.view.mask, "These statistics need a mask");
        const Block first = rows_of(curvatures, k, m), second = rows_of(pulls, k, m),
                    columns = rows_of(atoms, k, m);
        const LongCall call;
        update_masked_atoms(signals.view, codes, set, decay, first, second, columns);
      },
      "signals"_a, "codes"_a, "set"_a, "decay"_a, "curvatures"_a.noconvert(), "pulls"_a.noconvert(),
      "atoms"_a.noconvert());
}

}  // namespace structsparse::bindings
