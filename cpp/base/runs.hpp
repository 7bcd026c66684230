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

  template <class Values>
  auto of(Index run, Values&& values) const {
    return std::span(values).subspan(starts[run], length(run));
  }
};

}  // namespace structsparse
