#include "penalties/forest.hpp"

#include "base/errors.hpp"

namespace structsparse {

Forest::Forest(IndexView given_parents, View given_weights, IndexView given_owners) {
  const Index n = ssize(given_parents);
  require(ssize(given_weights) == n, "weights must have one entry for each of the ", n, " nodes");
  // Sort the nodes by parent, with the roots first.
  Indices starts(n + 3, 0), by_parent(n);
  for (Index i = 0; i < n; ++i) {
    require(given_parents[i] >= -1 && given_parents[i] < n, "parents[", i, "] is ",
            given_parents[i], ", but must be -1 or a node below ", n);
    require(given_weights[i] >= 0, "Tree weights must be non-negative and not NaN, but one is ",
            given_weights[i]);
    ++starts[given_parents[i] + 3];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = 0; i < n; ++i) by_parent[starts[given_parents[i] + 2]++] = i;

  origins.assign(by_parent.begin(), by_parent.begin() + starts[1]);
  parents.assign(origins.size(), -1);
  levels = {0};
  for (Index i = 0; i < ssize(origins); ++i) {
    if (i == levels.back()) levels.push_back(ssize(origins));
    first_children.push_back(ssize(origins));
    for (Index e = starts[origins[i] + 1]; e < starts[origins[i] + 2]; ++e) {
      origins.push_back(by_parent[e]);
      parents.push_back(i);
    }
  }
  first_children.push_back(n);
  const Indices numbers = places_in(origins, n);
  if (ssize(origins) < n) {
    Index node = std::ranges::find(numbers, -1) - numbers.begin();
    for (Index step = 0; step < n; ++step) node = given_parents[node];
    reject("parents has a cycle through node ", node);
  }
  weights = take(given_weights, origins);
  for (const Index owner : given_owners) {
    require(owner >= 0 && owner < n, "nodes holds ", owner, ", but must hold nodes below ", n);
  }
  owners = take(numbers, given_owners);
  only_variables = places_in(owners, n);
  if (ssize(owners) != n || std::ranges::count(only_variables, -1) > 0) only_variables.clear();
}

}  // namespace structsparse
