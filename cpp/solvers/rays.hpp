#pragma once

#include "base/runs.hpp"

namespace structsparse {

/// Disjoint sets of variables, each of which stands for the direction of a point's values on it.
struct Rays {
  Runs runs;
  Indices variables;
  Vector values;
};

}  // namespace structsparse
