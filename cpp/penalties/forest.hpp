#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// Weighted trees whose nodes own variables, renumbered breadth first: parents precede children,
/// and each level, and each node's children, are consecutive.
struct Forest {
  /// `owners` gives each variable's node. Rejects a cycle, and indices out of range.
  Forest(IndexView given_parents, View given_weights, IndexView given_owners);

  Index size() const { return ssize(parents); }
  Index roots() const { return levels.size() > 1 ? levels[1] : 0; }

  /// −1 at a root.
  Indices parents;
  Vector weights;
  Indices owners;
  /// Node i's children are first_children[i], …, first_children[i + 1] − 1. Likewise the levels.
  Indices first_children;
  Indices levels;
  /// Each node's number as it was given.
  Indices origins;
  /// The variable of each node, if every node has exactly one. Otherwise empty.
  Indices only_variables;
};

}  // namespace structsparse
