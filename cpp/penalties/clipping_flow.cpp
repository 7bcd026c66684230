// Clipping all magnitudes at one level asks the groups to absorb what is cut off, each up to its
// weight: a maximum flow. If they can, that level is the answer. If not, the minimum cut parts the
// variables that end above the level from those that end below, and each part is solved alone.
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

class Network {
 public:
  Network(const Groups& groups, View v, Span flows);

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

  View capacities_;
  Span flows_;
  Vector sizes_;
  Vector demands_;
  std::vector<Vertex> nodes_;
  std::vector<Arc> arcs_;
  std::vector<Node> order_, queue_, active_;
  std::vector<Part> pending_;
  Node parts_ = 0;
  Vector room_;
};

Network::Network(const Groups& groups, View v, Span flows)
    : capacities_(groups.weights),
      flows_(flows),
      sizes_(v.size()),
      demands_(v.size(), 0.0),
      nodes_(v.size() + groups.count()),
      arcs_(2 * flows.size()),
      order_(nodes_.size()) {
  require(ssize(arcs_) + ssize(nodes_) < kCutOff, "The groups have over 10^9 memberships");
  std::ranges::transform(v, sizes_.begin(), [](double x) { return std::abs(x); });
  std::iota(order_.begin(), order_.end(), 0);
  for (const Index j : groups.members) ++nodes_[j].degree;
  Node next = 0;
  for (const Node node : order_) {
    nodes_[node].first_arc = next;
    next += is_variable(node) ? nodes_[node].degree : groups.size_of(node - ssize(v));
    nodes_[node].degree = 0;
  }
  for (Index g = 0; g < groups.count(); ++g) {
    const Node group = ssize(v) + g;
    nodes_[group].excess = -capacities_[g];
    for (Node e = groups.starts[g]; e < groups.starts[g + 1]; ++e) {
      const Node j = groups.members[e];
      arcs_[nodes_[j].first_arc + nodes_[j].degree++] = {group, e};
      arcs_[nodes_[group].first_arc + nodes_[group].degree++] = {j, e};
      flows_[e] = std::abs(flows_[e]);
      nodes_[j].excess -= flows_[e];
      nodes_[group].excess += flows_[e];
    }
  }
}

/// The nodes of `part` are marked as one part. Arcs that leave it are dropped.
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
      for (const Arc arc : own) {
        Node& label = nodes_[arc.to].part;
        own[kept] = arc;
        kept += std::abs(label) == mark;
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
  poll_interrupt();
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

void Network::solve() {
  split_into_components(order_);
  while (!pending_.empty()) {
    const Part part = pending_.back();
    pending_.pop_back();
    solve(part);
  }
}

}  // namespace

void clip_by_flow(const Groups& groups, View v, Span duals, Span x) {
  Network network(groups, v, duals);
  network.solve();
  for (Index e = 0; e < ssize(duals); ++e) duals[e] = std::copysign(duals[e], v[groups.members[e]]);
  for (Index j = 0; j < ssize(v); ++j) x[j] = std::copysign(network.sizes()[j], v[j]) + 0.0;
}

}  // namespace structsparse
