// Clipping all magnitudes at one level asks the groups to absorb what is cut off, each up to its
// weight: a maximum flow. If they can, that level is the answer. If not, the minimum cut parts the
// variables that end above the level from those that end below, and each part is solved alone.
//
// A guess at the final parts skips most of that. Each is solved alone, as a block. The whole is
// then optimal unless a group has a member in another block that ends above its own level. Such
// blocks are merged and solved again.
#include "penalties/clipping_flow.hpp"

#include <cstdint>
#include <utility>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "penalties/block_norm.hpp"

namespace structsparse {
namespace {

using Node = std::int32_t;
using Part = std::span<Node>;
constexpr Node kCutOff = INT32_MAX - 1;
// Heights are found anew once this many arcs per node have been read in lifting.
constexpr Index kLiftingPerNode = 4;
// Reading the clock takes as long as solving a small part.
constexpr Index kNodesPerPoll = 4096;
// After this many rounds of merging, all the blocks become one. A fit's proxes average under one.
constexpr int kMostMergings = 8;

class Network {
 public:
  Network(const Groups& groups, View v, Span flows, std::span<Index> labels);

  /// Leaves the clipped magnitudes in `sizes`.
  void solve();
  View sizes() const { return sizes_; }

 private:
  struct Arc {
    Node to;
    Node membership;
  };
  /// The variables come first, and then the groups.
  struct Vertex {
    /// What the node has yet to pass on, or if negative, what it can still take.
    double excess = 0;
    Node first_arc = 0;
    /// The arcs within the node's part come first.
    Node degree = 0;
    /// At most the distance to a node that can take more.
    Node height = 0;
    Node part = 0;
  };

  bool is_variable(Node node) const { return node < ssize(sizes_); }
  std::span<Arc> arcs(Node node) {
    return std::span(arcs_).subspan(nodes_[node].first_arc, nodes_[node].degree);
  }
  /// A variable can always pass more to its groups. A group can only hand back what it got.
  bool is_open(Node from, Arc arc) const { return is_variable(from) || flows_[arc.membership] > 0; }

  void split_into_components(Part part);
  double set_level(Part part);
  /// Lists the nodes that have an excess and a way to pass it on.
  void measure_heights(Part part);
  /// Returns the arcs read in lifting the node.
  Index discharge(Node node, Node height_limit);
  void maximize_flow(Part part);
  void solve(Part part);

  Index find_block(Index label);
  /// Solves the blocks that are marked in `is_stale_`.
  void solve_blocks();
  void restart(Part block);
  /// False if no blocks are in conflict.
  bool merge_blocks();

  const Groups& groups_;
  View v_;
  View capacities_;
  Span flows_;
  Vector sizes_;
  Vector demands_;
  std::vector<Vertex> nodes_;
  std::vector<Arc> arcs_;
  std::vector<Node> order_, queue_, active_;
  std::vector<Part> pending_;
  Node parts_ = 0;
  Index unpolled_ = 0;
  Vector room_;
  std::span<Index> labels_;
  Indices blocks_;   // of the nodes
  Indices parents_;  // of merged blocks
  Mask is_stale_;    // of blocks
};

Network::Network(const Groups& groups, View v, Span flows, std::span<Index> labels)
    : groups_(groups),
      v_(v),
      capacities_(groups.weights),
      flows_(flows),
      sizes_(v.size()),
      demands_(v.size()),
      nodes_(v.size() + groups.count()),
      arcs_(2 * flows.size()),
      order_(nodes_.size()),
      labels_(labels),
      blocks_(labels.begin(), labels.end()) {
  require(ssize(arcs_) + ssize(nodes_) < kCutOff, "The groups have over 10^9 memberships");
  for (const Index j : groups.members) ++nodes_[j].degree;
  for (Node node = 0, next = 0; node < ssize(nodes_); ++node) {
    nodes_[node].first_arc = next;
    next += is_variable(node) ? nodes_[node].degree : groups.size_of(node - ssize(v));
    nodes_[node].degree = 0;
  }
  for (Index g = 0; g < groups.count(); ++g) {
    const Node group = ssize(v) + g;
    for (Node e = groups.starts[g]; e < groups.starts[g + 1]; ++e) {
      const Node j = groups.members[e];
      arcs_[nodes_[j].first_arc + nodes_[j].degree++] = {group, e};
      arcs_[nodes_[group].first_arc + nodes_[group].degree++] = {j, e};
      flows_[e] = blocks_[j] == blocks_[group] ? std::abs(flows_[e]) : 0;
    }
  }
}

/// The nodes of `part` are marked as one part. Arcs that leave it are set aside.
void Network::split_into_components(Part part) {
  const Node mark = ++parts_;
  for (const Node node : part) nodes_[node].part = mark;
  queue_.clear();
  for (const Node seed : part) {
    if (nodes_[seed].part != mark) continue;
    const Index first = ssize(queue_);
    nodes_[seed].part = -mark;
    queue_.push_back(seed);
    for (Index i = first; i < ssize(queue_); ++i) {
      const std::span own = arcs(queue_[i]);
      Node kept = 0;
      for (Node end = ssize(own); kept < end;) {
        const Arc arc = own[kept];
        Node& label = nodes_[arc.to].part;
        if (std::abs(label) != mark) {
          std::swap(own[kept], own[--end]);
          continue;
        }
        ++kept;
        if (label != mark) continue;
        label = -mark;
        queue_.push_back(arc.to);
      }
      nodes_[queue_[i]].degree = kept;
    }
    if (ssize(queue_) > first + 1) pending_.push_back(part.subspan(first, ssize(queue_) - first));
  }
  std::ranges::copy(queue_, part.begin());
}

double Network::set_level(Part part) {
  double capacity = 0;
  room_.clear();
  for (const Node node : part) {
    if (is_variable(node)) {
      room_.push_back(sizes_[node]);
    } else {
      capacity += capacities_[node - ssize(sizes_)];
    }
  }
  const double level = BlockNorm{NormKind::linf}.clip_level(room_, capacity);
  for (const Node node : part) {
    if (!is_variable(node)) continue;
    const double demand = std::max(sizes_[node] - level, 0.0);
    nodes_[node].excess += demand - demands_[node];
    demands_[node] = demand;
  }
  return level;
}

void Network::measure_heights(Part part) {
  if ((unpolled_ += ssize(part)) > kNodesPerPoll) {
    unpolled_ = 0;
    poll_interrupt();
  }
  queue_.clear();
  active_.clear();
  for (const Node node : part) {
    nodes_[node].height = nodes_[node].excess < 0 ? 0 : kCutOff;
    if (nodes_[node].excess < 0) queue_.push_back(node);
  }
  for (Index i = 0; i < ssize(queue_) && queue_.size() < part.size(); ++i) {
    const Node height = nodes_[queue_[i]].height + 1;
    for (const Arc arc : arcs(queue_[i])) {
      Vertex& other = nodes_[arc.to];
      if (other.height != kCutOff || !is_open(arc.to, arc)) continue;
      other.height = height;
      queue_.push_back(arc.to);
      if (other.excess > 0) active_.push_back(arc.to);
    }
  }
  std::ranges::reverse(active_);
}

Index Network::discharge(Node node, Node height_limit) {
  Vertex& self = nodes_[node];
  for (Index work = 0;; work += self.degree) {
    Node lowest = kCutOff;
    for (const Arc arc : arcs(node)) {
      if (!is_open(node, arc)) continue;
      Vertex& other = nodes_[arc.to];
      if (other.height >= self.height) {
        lowest = std::min(lowest, other.height);
        continue;
      }
      double& flow = flows_[arc.membership];
      const double amount = is_variable(node) ? self.excess : std::min(self.excess, flow);
      flow += is_variable(node) ? amount : -amount;
      if (other.excess <= 0 && other.excess + amount > 0) active_.push_back(arc.to);
      other.excess += amount;
      self.excess -= amount;
      if (self.excess == 0) return work;
    }
    self.height = lowest < height_limit ? lowest + 1 : kCutOff;
    if (self.height == kCutOff) return work;
  }
}

/// Push and relabel. At the end, the nodes that are cut off are the side of the cut with the
/// excess.
void Network::maximize_flow(Part part) {
  for (measure_heights(part); !active_.empty(); measure_heights(part)) {
    for (Index i = 0, work = 0; i < ssize(active_) && work < kLiftingPerNode * ssize(part); ++i) {
      work += discharge(active_[i], ssize(part));
    }
  }
}

void Network::solve(Part part) {
  const double level = set_level(part);
  maximize_flow(part);
  const Part lower =
      std::ranges::partition(part, [&](Node node) { return nodes_[node].height == kCutOff; });
  Part upper = part.first(part.size() - lower.size());
  if (lower.empty() ||
      std::ranges::none_of(upper, [&](Node node) { return nodes_[node].excess > 0; })) {
    for (const Node node : part) {
      labels_[node] = part[0] + 1;
      if (!is_variable(node)) continue;
      sizes_[node] = std::min(sizes_[node], level);
      // Where the groups have room to spare, a start can leave more flow than was cut off.
      const double surplus = -nodes_[node].excess;
      for (const Arc arc : surplus > 0 ? arcs(node) : std::span<Arc>())
        flows_[arc.membership] *= demands_[node] / (demands_[node] + surplus);
    }
    return;
  }
  // Variables below the level, in groups that end above it, stay as they are.
  const Part spared = std::ranges::partition(
      upper, [&](Node node) { return !is_variable(node) || demands_[node] > 0; });
  for (const Node node : spared) {
    for (const Arc arc : arcs(node)) {
      nodes_[arc.to].excess -= std::exchange(flows_[arc.membership], 0);
    }
  }
  split_into_components(upper.first(upper.size() - spared.size()));
  split_into_components(lower);
}

void Network::restart(Part block) {
  for (const Node node : block) {
    Vertex& self = nodes_[node];
    self.degree =
        (node + 1 < ssize(nodes_) ? nodes_[node + 1].first_arc : ssize(arcs_)) - self.first_arc;
    labels_[node] = self.degree > 0 ? node + 1 : 0;
    double flow = 0;
    for (const Arc arc : arcs(node)) flow += flows_[arc.membership];
    self.excess = is_variable(node) ? -flow : flow - capacities_[node - ssize(sizes_)];
    if (!is_variable(node)) continue;
    sizes_[node] = std::abs(v_[node]);
    demands_[node] = 0;
  }
}

Index Network::find_block(Index label) {
  while (parents_[label] != label) label = parents_[label] = parents_[parents_[label]];
  return label;
}

void Network::solve_blocks() {
  Indices ends(parents_.size() + 1, 0);
  for (Index& block : blocks_) {
    block = find_block(block);
    ends[block + 1] += is_stale_[block];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (Node node = 0; node < ssize(nodes_); ++node) {
    if (is_stale_[blocks_[node]]) order_[ends[blocks_[node]]++] = node;
  }
  for (Index label = 0, first = 0; label < ssize(parents_); first = ends[label++]) {
    if (first == ends[label]) continue;
    const Part block = Part(order_).subspan(first, ends[label] - first);
    restart(block);
    if (block.size() > 1) split_into_components(block);
    while (!pending_.empty()) {
      const Part part = pending_.back();
      pending_.pop_back();
      solve(part);
    }
  }
}

bool Network::merge_blocks() {
  std::ranges::fill(is_stale_, false);
  bool has_merged = false;
  for (Index g = 0; g < groups_.count(); ++g) {
    const Index block = blocks_[ssize(sizes_) + g];
    double level = 0, highest = 0;
    for (const Index j : groups_.of(g)) {
      level = std::max(level, blocks_[j] == block ? sizes_[j] : 0);
      highest = std::max(highest, sizes_[j]);
    }
    if (highest == level) continue;
    has_merged = true;
    const Index root = find_block(block);
    is_stale_[root] = true;
    for (const Index j : groups_.of(g)) {
      if (sizes_[j] > level) parents_[find_block(blocks_[j])] = root;
    }
  }
  return has_merged;
}

void Network::solve() {
  parents_ = index_range(0, std::ranges::max(blocks_) + 1);
  is_stale_.assign(parents_.size(), true);
  solve_blocks();
  for (int round = 1; parents_.size() > 1 && merge_blocks(); ++round) {
    if (round == kMostMergings) {
      std::ranges::fill(parents_, 0);
      is_stale_[0] = true;
    }
    solve_blocks();
  }
}

}  // namespace

void clip_by_flow(const Groups& groups, View v, Span duals, std::span<Index> labels, Span x) {
  if (v.empty()) return;
  Network network(groups, v, duals, labels);
  network.solve();
  for (Index e = 0; e < ssize(duals); ++e) duals[e] = std::copysign(duals[e], v[groups.members[e]]);
  for (Index j = 0; j < ssize(v); ++j) x[j] = std::copysign(network.sizes()[j], v[j]) + 0.0;
}

}  // namespace structsparse
