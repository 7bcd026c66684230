#include "factorization/column_updates.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace structsparse {
namespace {

// The gradients of this many columns come from one matrix product.
constexpr Index kPanel = 32;

/// For each atom, the signals that use it and their weights.
Codes by_atom(const Codes& codes, Index atoms) {
  Codes uses{Indices(atoms + 2, 0), Indices(codes.atoms.size()), Vector(codes.atoms.size()), {}};
  for (const Index j : codes.atoms) ++uses.starts[j + 2];
  std::partial_sum(uses.starts.begin(), uses.starts.end(), uses.starts.begin());
  for (Index i = 0; i < codes.count(); ++i) {
    for (Index e = codes.starts[i]; e < codes.starts[i + 1]; ++e) {
      const Index place = uses.starts[codes.atoms[e] + 1]++;
      uses.atoms[place] = i;
      uses.values[place] = codes.values[e];
    }
  }
  uses.starts.pop_back();
  return uses;
}

}  // namespace

void update_columns(ConstBlock gram, ConstBlock products, const ColumnRule& rule, Block columns) {
  const Index m = columns.rows, k = columns.columns;
  Matrix descents(m, kPanel), steps(m, kPanel);
  const Indices places = index_range(0, kPanel);
  for (Index first = 0; first < k; first += kPanel) {
    poll_interrupt();
    const Index width = std::min(kPanel, k - first);
    const Block panel = descents.all().block(0, 0, m, width);
    copy(products.block(0, first, m, width), panel);
    blas::multiply(-1, columns, blas::Form::plain, gram.block(0, first, k, width),
                   blas::Form::plain, 1, panel);
    for (Index p = 0; p < width; ++p) {
      const Index j = first + p;
      const Span column = columns.column(j), back = steps.column(p);
      copy(column, back);
      if (gram(j, j) > 1e-290) {
        combine_columns(steps.all(), IndexView(places).first(p), gram.column(j).subspan(first, p),
                        panel.column(p));
        add(1 / gram(j, j), panel.column(p), column);
        rule(j, gram(j, j), column);
      }
      add(-1, column, back);
    }
  }
}

void accumulate(const Signals& signals, const Codes& codes, double decay, Block gram,
                Block products) {
  const Index k = gram.columns, entries = ssize(codes.atoms);
  const auto forget = [&](Index j) {
    for (const Span column : {gram.column(j), products.column(j)}) add(decay - 1, column, column);
  };
  const ConstBlock dense{signals.values, signals.features, signals.count, signals.features};
  if (!signals.starts && 5 * entries > k * signals.count) {
    Matrix full(k, signals.count);
    fill(full.all(), 0);
    for (Index i = 0; i < signals.count; ++i)
      put(codes.values_of(i), codes.atoms_of(i), full.column(i));
    blas::multiply(1, full.all(), blas::Form::plain, full.all(), blas::Form::transposed, decay,
                   gram);
    return blas::multiply(1, dense, blas::Form::plain, full.all(), blas::Form::transposed, decay,
                          products);
  }
  const Codes uses = by_atom(codes, k);
  const double cost =
      k + signals.features + (signals.cost() + 8.0 * entries / (signals.count + 1)) * entries / k;
  parallel_ranges(k, 2 * cost, [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) {
      forget(j);
      if (!signals.starts)
        combine_columns(dense, uses.atoms_of(j), uses.values_of(j), products.column(j));
      for (Index use = uses.starts[j]; use < uses.starts[j + 1]; ++use) {
        const Index i = uses.atoms[use];
        const double weight = uses.values[use];
        if (signals.starts) signals.add_to(i, weight, products.column(j));
        for (Index e = codes.starts[i]; e < codes.starts[i + 1]; ++e)
          gram(codes.atoms[e], j) += weight * codes.values[e];
      }
    }
  });
}

void update_masked_atoms(const Signals& signals, const Codes& codes, AtomSet set, double decay,
                         Block curvatures, Block pulls, Block atoms) {
  const Index m = signals.features;
  Matrix residuals(m, signals.count), masks(m, signals.count);
  Vector step(m), metric(m), squares;
  for (Index i = 0; i < signals.count; ++i) {
    signals.load(i, residuals.column(i));
    signals.load_mask(i, masks.column(i));
    fill(step, 0);
    combine_columns(atoms, codes.atoms_of(i), codes.values_of(i), step);
    simd::kernels().weighted_add(-1, step.data(), &masks(0, i), &residuals(0, i), m);
  }
  const Codes uses = by_atom(codes, atoms.columns);
  for (Index j = 0; j < atoms.columns; ++j) {
    if (j % 16 == 0) poll_interrupt();
    const IndexView users = uses.atoms_of(j);
    const View weights = uses.values_of(j);
    const Span atom = atoms.column(j), curvature = curvatures.column(j), pull = pulls.column(j);
    scale(decay, curvature);
    scale(decay, pull);
    if (users.empty()) continue;
    squares.resize(weights.size());
    std::ranges::transform(weights, squares.begin(), square);
    fill(metric, 0);
    combine_columns(masks.all(), users, squares, metric);
    add(1, metric, curvature);
    simd::kernels().weighted_add(1, metric.data(), atom.data(), pull.data(), m);
    combine_columns(residuals.all(), users, weights, pull);

    // A pull towards the present atom holds the entries that few signals have seen.
    const double anchor = 0.05 * sum(curvature) / m + 1e-290;
    copy(atom, step);
    for (Index f = 0; f < m; ++f)
      atom[f] = (pull[f] + anchor * atom[f]) / (metric[f] = curvature[f] + anchor);
    project(set, metric, atom);
    add(-1, atom, step);
    for (Index use = 0; use < ssize(users); ++use) {
      simd::kernels().weighted_add(weights[use], step.data(), &masks(0, users[use]),
                                   &residuals(0, users[use]), m);
    }
  }
}

}  // namespace structsparse
