#pragma once

#include "base/vector.hpp"

namespace structsparse {

/// A division of a vector into consecutive runs, which may be empty.
struct Runs {
  Indices starts{0};

  Index count() const { return ssize(starts) - 1; }
  Index total() const { return starts.back(); }
  Index length(Index run) const { return starts[run + 1] - starts[run]; }
  void append(Index length) { starts.push_back(total() + length); }

  /// Becomes `count` runs of the `items` that `for_each(visit)` names by `visit(run, item)`, each
  /// in reverse order. It calls `for_each` twice.
  template <class ForEach>
  void sort_into(Indices& items, Index count, ForEach for_each) {
    starts.assign(count + 1, 0);
    for_each([&](Index run, Index) { ++starts[run]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    items.resize(total());
    for_each([&](Index run, Index item) { items[--starts[run]] = item; });
  }

  template <class Values>
  auto of(Index run, Values&& values) const {
    return std::span(values).subspan(starts[run], length(run));
  }
};

}  // namespace structsparse
