#include "factorization/signals.hpp"

#include <map>

#include "base/blas.hpp"
#include "base/errors.hpp"

namespace structsparse {

Signals Signals::slice(Index first, Index size) const {
  if (starts) return {size, features, values, starts + first, positions, nullptr};
  return {size,    features, values + first * features,
          nullptr, nullptr,  mask ? mask + first * features : nullptr};
}

void Signals::load(Index i, Span out) const {
  fill(out, 0);
  if (!mask) return add_to(i, 1, out);
  for (Index f = 0; f < features; ++f)
    out[f] = mask[i * features + f] ? values[i * features + f] : 0;
}

void Signals::load_mask(Index i, Span out) const {
  std::copy_n(mask + i * features, features, out.begin());
  fill(out.subspan(features), 0);
}

double Signals::squared_norm(Index i) const {
  const View own = starts ? View(values + starts[i], values + starts[i + 1]) : dense(i);
  double total = mask ? 0 : dot(own, own);
  for (Index f = 0; mask && f < features; ++f) total += square(mask[i * features + f] ? own[f] : 0);
  require(total < 1e280,
          "Input X contains NaN, infinity or a value beyond 1e140. For missing entries, give a "
          "mask that hides them");
  return total;
}

void Signals::add_to(Index i, double factor, Span out) const {
  if (!starts) return add(factor, dense(i), out);
  for (Index e = starts[i]; e < starts[i + 1]; ++e) out[positions[e]] += factor * values[e];
}

void Signals::correlate(ConstBlock by_feature, Block out) const {
  if (starts) {
    fill(out, 0);
    for (Index i = 0; i < count; ++i) {
      combine_columns(by_feature, {positions + starts[i], positions + starts[i + 1]},
                      {values + starts[i], values + starts[i + 1]}, out.column(i));
    }
    return;
  }
  Matrix observed(features, mask ? count : 0);
  for (Index i = 0; i < observed.columns(); ++i) load(i, observed.column(i));
  const ConstBlock all =
      mask ? ConstBlock(observed.all()) : ConstBlock{values, features, count, features};
  blas::multiply(1, by_feature, blas::Form::plain, all, blas::Form::plain, 0, out);
}

void Codes::append(const Codes& other) {
  for (const Index end : IndexView(other.starts).subspan(1)) starts.push_back(ssize(atoms) + end);
  atoms.insert(atoms.end(), other.atoms.begin(), other.atoms.end());
  values.insert(values.end(), other.values.begin(), other.values.end());
  squared_errors.insert(squared_errors.end(), other.squared_errors.begin(),
                        other.squared_errors.end());
  shortfalls += other.shortfalls;
}

Codes Codes::merged(IndexView new_names) const {
  require(std::ranges::all_of(atoms,
                              [&](Index j) { return j < ssize(new_names) && new_names[j] >= 0; }),
          "An atom has no new name");
  Codes result;
  result.shortfalls = shortfalls;
  for (Index i = 0; i < count(); ++i) {
    std::map<Index, double> code;
    for (Index e = starts[i]; e < starts[i + 1]; ++e) code[new_names[atoms[e]]] += values[e];
    for (const auto& [atom, value] : code) result.push(atom, value);
    result.end_signal(squared_errors[i]);
  }
  return result;
}

double Codes::total(Index length, const std::function<double(View)>& measure) const {
  require(std::ranges::all_of(atoms, [&](Index j) { return j < length; }), "A code is longer than ",
          length);
  double result = 0;
  Vector code(length);
  for (Index i = 0; i < count(); ++i) {
    fill(code, 0);
    put(values_of(i), atoms_of(i), code);
    result += measure(code);
  }
  return result;
}

}  // namespace structsparse
