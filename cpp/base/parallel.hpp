// The only use of OpenMP. Costs count multiply-adds on numbers that stream from memory.
#pragma once

#include <algorithm>
#include <functional>

#include "simd/kernels.hpp"

namespace structsparse {

/// Threads that a loop started here may use: 1 when nested, after `fork`, or without OpenMP.
int max_threads();

/// Sets `max_threads` for the calling thread alone.
void set_max_threads(int threads);

/// About 0.1 ms of work. Less does not repay waking the other threads.
inline constexpr double kParallelCost = 4e5;

/// Threads worth using for work of this cost.
inline int threads_for(double cost) {
  if (cost < kParallelCost) return 1;
  return static_cast<int>(std::min<double>(max_threads(), 2 * cost / kParallelCost));
}

/// Calls `body(task)` for each task, polling for interrupts. The first exception stops the loop
/// and is rethrown.
void parallel_for(Index tasks, int threads, const std::function<void(Index)>& body);

/// Calls `body(first, last)` on ranges that cover [0, count), in parallel if that pays.
template <class Body>
void parallel_ranges(Index count, double cost_per_item, Body&& body) {
  // About 10 ms of work, so that interrupts are seen in time.
  constexpr double kRangeCost = 2e7;
  const double cost = count * cost_per_item;
  if (cost < kParallelCost) return count > 0 ? body(Index{0}, count) : void();
  const int threads = threads_for(cost);
  const Index ranges = std::min(count, threads * (1 + Index(cost / threads / kRangeCost)));
  parallel_for(ranges, threads,
               [&](Index range) { body(count * range / ranges, count * (range + 1) / ranges); });
}

}  // namespace structsparse
