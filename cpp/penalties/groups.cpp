#include "penalties/groups.hpp"

#include "base/errors.hpp"

namespace structsparse {

void Groups::validate() const {
  require(ssize(starts) == count() + 1 && starts[0] == 0 && starts.back() == ssize(members) &&
              std::ranges::is_sorted(starts) &&
              (member_weights.empty() || member_weights.size() == members.size()),
          "The arrays that describe the groups do not fit together");
  for (const Index j : members) {
    require(j >= 0 && j < variables() && roles[j] == Role::penalized, "Bad group member ", j);
  }
  for (const double weight : weights)
    require(weight >= 0 && weight < kInfinity, "Bad group weight ", weight);
  for (const double weight : member_weights)
    require(weight > 0 && weight < kInfinity, "Bad member weight ", weight);
}

Groups Groups::restrict_to(IndexView variables) const {
  const Indices places = places_in(variables, this->variables());
  Groups kept;
  kept.roles = take(roles, variables);
  std::vector<std::pair<Index, Index>> order;
  for (Index g = 0; g < count(); ++g) {
    const auto first =
        std::ranges::find_if(members.begin() + starts[g], members.begin() + starts[g + 1],
                             [&](Index j) { return places[j] >= 0; });
    if (first != members.begin() + starts[g + 1]) order.emplace_back(places[*first], g);
  }
  std::ranges::sort(order);
  for (const auto& [place, g] : order) {
    for (Index e = starts[g]; e < starts[g + 1]; ++e) {
      if (places[members[e]] < 0) continue;
      kept.members.push_back(places[members[e]]);
      if (!member_weights.empty()) kept.member_weights.push_back(member_weights[e]);
    }
    kept.starts.push_back(ssize(kept.members));
    kept.weights.push_back(weights[g]);
  }
  return kept;
}

bool Groups::is_outside_domain(View w) const {
  for (Index j = 0; j < ssize(w); ++j) {
    if (roles[j] == Role::excluded && w[j] != 0) return true;
  }
  return false;
}

void Groups::prox_outside(View v, Span x) const {
  for (Index j = 0; j < ssize(v); ++j) {
    if (roles[j] != Role::penalized) x[j] = roles[j] == Role::free ? v[j] : 0;
  }
}

}  // namespace structsparse
