#include "solvers/working_set.hpp"

namespace structsparse {

WorkingSet::WorkingSet(const Problem& problem)
    : problem_(problem),
      columns_(problem.design->make_columns()),
      places_by_output_(problem.outputs()) {}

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
  slot_of_.resize(problem_.design->columns(), -1);
  const Index old_features = ssize(features_);
  for (const Index variable : variables) {
    if (place_of_[variable] >= 0) continue;
    variables_.push_back(variable);
    const Index feature = problem_.feature_of(variable);
    if (slot_of_[feature] >= 0) continue;
    slot_of_[feature] = ssize(features_);
    features_.push_back(feature);
  }
  if (ssize(features_) > old_features) columns_->append(IndexView(features_).subspan(old_features));
  index();
  return true;
}

void WorkingSet::keep(IndexView places) {
  std::vector<char> is_used(features_.size());
  for (const Index place : places) is_used[slots_[place]] = true;
  Indices kept_slots;
  for (Index slot = 0; slot < ssize(features_); ++slot) {
    slot_of_[features_[slot]] = is_used[slot] ? ssize(kept_slots) : -1;
    if (is_used[slot]) kept_slots.push_back(slot);
  }
  columns_->keep(kept_slots);
  features_ = take(features_, kept_slots);
  for (const Index variable : variables_) place_of_[variable] = -1;
  variables_ = take(variables_, places);
  index();
}

void WorkingSet::index() {
  slots_.resize(size());
  outputs_.resize(size());
  for (Indices& places : places_by_output_) places.clear();
  cost_ = 0;
  for (Index place = 0; place < size(); ++place) {
    place_of_[variables_[place]] = place;
    slots_[place] = slot_of_[problem_.feature_of(variables_[place])];
    outputs_[place] = problem_.output_of(variables_[place]);
    places_by_output_[outputs_[place]].push_back(place);
    cost_ += columns_->cost(slots_[place]);
  }
}

void WorkingSet::multiply(View w, Span out) const {
  fill(out, 0);
  if (problem_.outputs() == 1) return columns_->combine(slots_, w, out);
  for (Index t = 0; t < problem_.outputs(); ++t) {
    const Indices& places = places_by_output_[t];
    columns_->combine(take(slots_, places), take(w, places),
                      as_block(out, problem_.outputs()).column(t));
  }
}

void WorkingSet::correlate(View residual, Span out) const {
  correlate(index_range(0, size()), residual, out);
}

void WorkingSet::correlate(IndexView places, View residual, Span out) const {
  if (problem_.outputs() == 1) return columns_->dots(take(slots_, places), residual, out);
  std::vector<Indices> positions(problem_.outputs());
  for (Index i = 0; i < ssize(places); ++i) positions[outputs_[places[i]]].push_back(i);
  for (Index t = 0; t < problem_.outputs(); ++t) {
    Vector own(positions[t].size());
    columns_->dots(take(slots_, take(places, positions[t])),
                   as_const_block(residual, problem_.outputs()).column(t), own);
    put(own, positions[t], out);
  }
}

}  // namespace structsparse
