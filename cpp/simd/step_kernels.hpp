// The vector work of one accelerated proximal step.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

StepMeasures measure_step(const Iterates& points, const Iterates& descents, Index n) {
  Pack length{}, bend{}, agreement{}, size{};
  const auto measure = [&](auto read) {
    const Pack next = read(points.next), step = next - read(points.ahead);
    length += step * step;
    bend += step * (read(descents.ahead) - read(descents.next));
    agreement += step * (next - read(points.now));
    size += next * next;
  };
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) measure([i](const double* x) { return load(x + i); });
  if (i < n) measure([=](const double* x) { return load_first(x + i, n - i); });
  return {sum(length), sum(bend), sum(agreement), sum(size)};
}

void accept_step(const Iterates& iterates, double momentum, Index n) {
  double *now = iterates.now, *ahead = iterates.ahead;
  const double* next = iterates.next;
#pragma omp simd
  for (Index i = 0; i < n; ++i) {
    ahead[i] = next[i] + momentum * (next[i] - now[i]);
    now[i] = next[i];
  }
}

}  // namespace
}  // namespace structsparse::simd
