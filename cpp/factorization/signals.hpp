#pragma once

#include <cstdint>

#include "base/matrix.hpp"

namespace structsparse {

/// A view of signals: dense, one after another, or compressed by signal.
struct Signals {
  Index count = 0;
  Index features = 0;
  const double* values = nullptr;
  /// Null if dense. Otherwise signal i has the entries starts[i], …, starts[i + 1] − 1, at distinct
  /// `positions`.
  const Index* starts = nullptr;
  const Index* positions = nullptr;
  /// Null, or for dense signals, whether each entry is observed. Hidden entries may hold anything.
  const bool* mask = nullptr;

  Signals slice(Index first, Index size) const;
  View dense(Index i) const { return {values + i * features, values + (i + 1) * features}; }
  /// The time to read one signal.
  double cost() const {
    return starts ? 1 + 3.0 * (starts[count] - starts[0]) / std::max<Index>(count, 1) : features;
  }

  /// Writes a signal, with zeros where it is hidden and beyond its end.
  void load(Index i, Span out) const;
  /// Writes 1 where it is observed, and zeros elsewhere.
  void load_mask(Index i, Span out) const;
  /// Of the observed entries. Rejects NaN and infinity.
  double squared_norm(Index i) const;
  /// out += factor·signal, for signals with no mask.
  void add_to(Index i, double factor, Span out) const;
  /// out = by_feature·signals, where `by_feature` has a row for each atom.
  void correlate(ConstBlock by_feature, Block out) const;
};

/// Sparse codes, compressed by signal, with each signal's squared error.
struct Codes {
  Indices starts{0};
  Indices atoms;
  Vector values;
  Vector squared_errors;
  /// Signals that did not meet the tolerance.
  Index shortfalls = 0;

  Index count() const { return ssize(starts) - 1; }
  IndexView atoms_of(Index i) const {
    return IndexView(atoms).subspan(starts[i], starts[i + 1] - starts[i]);
  }
  View values_of(Index i) const {
    return View(values).subspan(starts[i], starts[i + 1] - starts[i]);
  }

  void push(Index atom, double value) {
    if (value == 0) return;
    atoms.push_back(atom);
    values.push_back(value);
  }
  void end_signal(double squared_error) {
    starts.push_back(ssize(atoms));
    squared_errors.push_back(squared_error);
  }
  void append(const Codes& other);
  /// With each atom renamed, and the weights of those with one name added up.
  Codes merged(IndexView new_names) const;
  /// The sum of `measure` over the codes, made dense with this length.
  double total(Index length, const std::function<double(View)>& measure) const;
};

}  // namespace structsparse
