#include "solvers/working_set.hpp"

#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// Variables between two polls for an interrupt.
constexpr Index kPolledRun = 1 << 16;

}  // namespace

WorkingSet::WorkingSet(const Problem& problem)
    : problem_(problem), places_by_output_(problem.outputs()) {
  for (const auto& design : problem.designs) shelves_.push_back({design->make_columns(), {}, {}});
}

Vector WorkingSet::spread(const Point& point) const {
  Vector w(size(), 0.0);
  for (Index i = 0; i < ssize(point.variables); ++i) {
    if (const Index place = place_of(point.variables[i]); place >= 0) w[place] = point.values[i];
  }
  return w;
}

bool WorkingSet::add(IndexView variables) {
  if (std::ranges::all_of(variables, [&](Index j) { return place_of(j) >= 0; })) return false;
  place_of_.resize(problem_.variables(), -1);
  for (Shelf& shelf : shelves_) shelf.slot_of.resize(problem_.design().columns(), -1);
  for (const Index variable : variables) {
    if (place_of_[variable] >= 0) continue;
    if (size() % kPolledRun == 0) poll_interrupt();
    variables_.push_back(variable);
    outputs_.push_back(problem_.output_of(variable));
    const Index feature = features_.emplace_back(problem_.feature_of(variable));
    Shelf& shelf = shelves_[problem_.design_of(outputs_.back())];
    if (shelf.slot_of[feature] >= 0) continue;
    shelf.slot_of[feature] = ssize(shelf.features);
    shelf.features.push_back(feature);
  }
  if (!is_remote() && must_leave_columns()) {
    for (Index s = 0; s < ssize(shelves_); ++s)
      shelves_[s].columns = problem_.designs[s]->make_remote_columns();
  }
  for (auto& [columns, features, slot_of] : shelves_) {
    if (ssize(features) > columns->size())
      columns->append(IndexView(features).subspan(columns->size()));
  }
  index();
  return true;
}

double WorkingSet::gathered_bytes() const {
  double bytes = 0;
  for (Index s = 0; s < ssize(shelves_); ++s) {
    const Design& design = *problem_.designs[s];
    bytes += design.storage().gathered_bytes(design.reading(), shelves_[s].features);
  }
  return bytes;
}

Index WorkingSet::capacity(Index least) const {
  const Design& design = problem_.design();
  if (!design.storage().is_remote()) return problem_.variables();
  // Room for groups that enter whole, and for columns that are longer than those so far.
  constexpr double kFill = 0.9;
  const Index first = 0;
  const double each = size() > 0 ? gathered_bytes() / size()
                                 : design.storage().gathered_bytes(design.reading(), {&first, 1});
  const auto fitting = [&](double bytes) -> Index {
    return is_remote() ? 0 : std::min<double>(kFill * bytes / (each + 1), problem_.variables());
  };
  const auto [preferred, most] = design.storage().gather_limits();
  if (least < fitting(preferred)) return fitting(preferred);
  const Index room = std::max<Index>(fitting(most), kFill * kMaxMatrixSide);
  return least < room ? room : std::min(least, 5 * size() / 4 + room / 4);
}

bool WorkingSet::must_leave_columns() const {
  const Storage& storage = problem_.design().storage();
  const double bytes = gathered_bytes();
  const bool suits_gram = size() <= kMaxMatrixSide && 4 * square(size()) * sizeof(double) < bytes;
  return bytes > (suits_gram ? storage.gather_limits().preferred : storage.gather_limits().most);
}

void WorkingSet::keep(IndexView places) {
  std::vector<Mask> is_used;
  for (const Shelf& shelf : shelves_) is_used.emplace_back(shelf.features.size());
  for (const Index place : places)
    is_used[problem_.design_of(outputs_[place])][slots_[place]] = true;
  for (Index s = 0; s < ssize(shelves_); ++s) {
    auto& [columns, features, slot_of] = shelves_[s];
    Indices kept;
    for (Index slot = 0; slot < ssize(features); ++slot) {
      slot_of[features[slot]] = is_used[s][slot] ? ssize(kept) : -1;
      if (is_used[s][slot]) kept.push_back(slot);
    }
    columns->keep(kept);
    features = take(features, kept);
  }
  for (const Index variable : variables_) place_of_[variable] = -1;
  for (Indices* each : {&variables_, &outputs_, &features_}) *each = take(*each, places);
  index();
}

void WorkingSet::index() {
  slots_.resize(size());
  for (Indices& places : places_by_output_) places.clear();
  cost_ = 0;
  for (Index place = 0; place < size(); ++place) {
    if (place % kPolledRun == 0) poll_interrupt();
    const Shelf& own = shelf(outputs_[place]);
    place_of_[variables_[place]] = place;
    slots_[place] = own.slot_of[features_[place]];
    places_by_output_[outputs_[place]].push_back(place);
    cost_ += own.columns->cost(slots_[place]);
  }
}

bool WorkingSet::serves_at_once(Index count) const {
  if (shelves_.size() > 1 || count == 0) return false;
  return is_remote() || (columns(0).block() && problem_.outputs() > 2 &&
                         3 * count > columns(0).size() * problem_.outputs());
}

void WorkingSet::multiply(View w, Span out, Precision precision) const {
  fill(out, 0);
  if (problem_.outputs() == 1) return products(0, precision).combine(slots_, w, out);
  if (serves_at_once(count_nonzero(w))) {
    Vector room(columns(0).size() * problem_.outputs(), 0.0);
    const Block spread = as_block(room, problem_.outputs());
    for (Index j = 0; j < size(); ++j) spread(slots_[j], outputs_[j]) += w[j];
    return columns(0).combine_all(spread, as_block(out, problem_.outputs()));
  }
  for (Index t = 0; t < problem_.outputs(); ++t) {
    const Indices& places = places_by_output_[t];
    products(t, precision)
        .combine(take(slots_, places), take(w, places), problem_.runs().of(t, out));
  }
}

void WorkingSet::correlate(View residual, Span out, Precision precision) const {
  if (problem_.outputs() == 1) return products(0, precision).dots(slots_, residual, out);
  correlate(index_range(0, size()), residual, out, precision);
}

void WorkingSet::correlate(IndexView places, View residual, Span out, Precision precision) const {
  if (problem_.outputs() == 1)
    return products(0, precision).dots(take(slots_, places), residual, out);
  if (serves_at_once(ssize(places))) {
    Matrix all(columns(0).size(), problem_.outputs());
    columns(0).dots_all(as_const_block(residual, problem_.outputs()), all.all());
    for (Index i = 0; i < ssize(places); ++i) out[i] = all(slots_[places[i]], outputs_[places[i]]);
    return;
  }
  std::vector<Indices> positions(problem_.outputs());
  for (Index i = 0; i < ssize(places); ++i) positions[outputs_[places[i]]].push_back(i);
  for (Index t = 0; t < problem_.outputs(); ++t) {
    Vector own(positions[t].size());
    products(t, precision)
        .dots(take(slots_, take(places, positions[t])), problem_.runs().of(t, residual), own);
    put(own, positions[t], out);
  }
}

}  // namespace structsparse
