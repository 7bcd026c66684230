#pragma once

#include "base/interrupt.hpp"
#include "base/matrix.hpp"
#include "base/parallel.hpp"

namespace structsparse {

/// Calls `add_part(part, total)` for each part, on several threads with a total of their own.
template <class AddPart>
void sum_in_parallel(Index parts, double cost, Block total, AddPart add_part) {
  const int threads = std::clamp<Index>(parts, 1, threads_for(cost));
  std::vector<Matrix> totals(threads - 1);
  // Each thread has its parts beforehand, which keeps the order of the sum fixed. A round lasts
  // about 20 ms, or for enough parts to even out their times.
  const Index per_round = std::max<Index>(16, parts * 4e7 / std::max(cost, 4e7));
  for (Matrix& own : totals) {
    own.resize(total.rows, total.columns);
    fill(own.all(), 0);
  }
  for (Index first = 0; first < parts; first += per_round * threads) {
    const Index count = std::min(per_round * threads, parts - first);
    parallel_for(threads, threads, [&](Index thread) {
      for (Index i = thread; i < count; i += threads) {
        poll_interrupt();
        add_part(first + i, thread == 0 ? total : totals[thread - 1].all());
      }
    });
  }
  for (const Matrix& own : totals) {
    for (Index v = 0; v < total.columns; ++v) add(1, own.column(v), total.column(v));
  }
}

}  // namespace structsparse
