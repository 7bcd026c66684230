#pragma once

#include <utility>

#include "base/vector.hpp"

namespace structsparse {

/// Pairing heaps of magnitudes that merge in constant time. Clipping a heap fuses the entries that
/// it cuts, so all the clips of a tree take O(p log p) together, however deep it is.
class ClippingHeaps {
 public:
  using Heap = std::int32_t;
  static constexpr Heap kEmpty = -1;

  void reset(Index capacity) { entries_.resize(capacity); }

  /// A heap of one entry, in a slot of its own.
  Heap make(Index slot, double magnitude) {
    entries_[slot] = {magnitude, 1, kEmpty, kEmpty};
    return static_cast<Heap>(slot);
  }

  Heap merge(Heap a, Heap b) { return a == kEmpty ? b : b == kEmpty ? a : link(a, b); }

  /// Cuts the largest entries down to a common level, so that `budget` is removed in all.
  /// Returns that level, which is 0 if the heap has become empty.
  double clip(Heap& heap, double budget) {
    if (heap == kEmpty) return 0;
    Entry& top = entries_[heap];
    double total = top.magnitude * top.count - budget;
    Heap rest = merge_siblings(top.child);
    while (rest != kEmpty && entries_[rest].magnitude * top.count >= total) {
      const Entry& next = entries_[rest];
      total += next.magnitude * next.count;
      top.count += next.count;
      rest = merge_siblings(next.child);
    }
    if (!(total > 0)) {
      heap = kEmpty;
      return 0;
    }
    top.child = rest;
    return top.magnitude = total / top.count;
  }

 private:
  struct Entry {
    double magnitude;
    double count;
    Heap child;
    Heap sibling;
  };

  Heap link(Heap a, Heap b) {
    const bool is_first = entries_[a].magnitude >= entries_[b].magnitude;
    const Heap winner = is_first ? a : b, loser = is_first ? b : a;
    entries_[loser].sibling = std::exchange(entries_[winner].child, loser);
    return winner;
  }

  /// Links the siblings in pairs, and then the pairs from last to first.
  Heap merge_siblings(Heap first) {
    Heap pairs = kEmpty;
    while (first != kEmpty) {
      const Heap second = entries_[first].sibling;
      const Heap following = second == kEmpty ? kEmpty : entries_[second].sibling;
      const Heap pair = merge(first, second);
      entries_[pair].sibling = std::exchange(pairs, pair);
      first = following;
    }
    Heap result = kEmpty;
    while (pairs != kEmpty) {
      const Heap pair = std::exchange(pairs, entries_[pairs].sibling);
      result = merge(result, pair);
    }
    if (result != kEmpty) entries_[result].sibling = kEmpty;
    return result;
  }

  std::vector<Entry> entries_;
};

}  // namespace structsparse
