#include "penalties/sum.hpp"

namespace structsparse {
namespace {

/// A model as a function of some of its variables.
class Subset final : public Coordinates {
 public:
  Subset(Coordinates& model, IndexView variables)
      : model_(model), variables_(variables), diagonal_(take(model.diagonal(), variables)) {}

  View diagonal() const override { return diagonal_; }
  double descent(Index j) override { return model_.descent(variables_[j]); }
  void move(Index j, double step) override { model_.move(variables_[j], step); }
  void entries(IndexView rows, IndexView columns, Block out) override {
    model_.entries(take(variables_, rows), take(variables_, columns), out);
  }

 private:
  Coordinates& model_;
  IndexView variables_;
  Vector diagonal_;
};

}  // namespace

class Sum::Updates final : public Sweeper {
 public:
  Updates(const Sum& sum, std::vector<std::unique_ptr<Sweeper>> sweepers)
      : parts_(sum.parts_), sweepers_(std::move(sweepers)) {}

  void sweep(Coordinates& model, double alpha, const Mask& chosen, Span w, Span seen) override {
    for (Index i = 0; i < ssize(parts_); ++i) {
      const Indices& variables = parts_[i].variables;
      Subset subset(model, variables);
      Vector own = take(w, variables), own_seen = take(seen, variables);
      sweepers_[i]->sweep(subset, alpha, take(chosen, variables), own, own_seen);
      put(own, variables, w);
      put(own_seen, variables, seen);
    }
  }

  void forget() override {
    for (const auto& sweeper : sweepers_) sweeper->forget();
  }

 private:
  const std::vector<Part>& parts_;
  std::vector<std::unique_ptr<Sweeper>> sweepers_;
};

Sum::Sum(std::vector<Part> parts) : parts_(std::move(parts)) {
  Index size = 0;
  for (const Part& part : parts_) size += ssize(part.variables);
  part_of_.resize(size);
  place_of_.resize(size);
  for (Index i = 0; i < ssize(parts_); ++i) {
    for (Index place = 0; place < ssize(parts_[i].variables); ++place) {
      part_of_[parts_[i].variables[place]] = i;
      place_of_[parts_[i].variables[place]] = place;
    }
  }
}

PenaltyPointer Sum::repeat(PenaltyPointer penalty, Index length, Index copies) {
  if (copies == 1) return penalty;
  std::vector<Part> parts;
  for (Index i = 0; i < copies; ++i) {
    parts.push_back({penalty, index_range(i * length, (i + 1) * length)});
  }
  return std::make_shared<Sum>(std::move(parts));
}

double Sum::value(View w) const {
  double total = 0;
  for (const auto& [penalty, variables] : parts_) total += penalty->value(take(w, variables));
  return total;
}

void Sum::prox(View v, double step, Span x) const {
  for (const auto& [penalty, variables] : parts_) {
    Vector own = take(v, variables);
    penalty->prox(own, step, own);
    put(own, variables, x);
  }
}

double Sum::dual_norm(View u) const {
  Vector norms;
  for (const auto& [penalty, variables] : parts_) {
    norms.push_back(penalty->dual_norm(take(u, variables)));
  }
  return degree() == 1 ? max_magnitude(norms) : euclidean_norm(norms);
}

PenaltyPointer Sum::restrict_to(IndexView variables) const {
  std::vector<Part> parts(parts_.size());
  std::vector<Indices> places(parts_.size());
  for (Index i = 0; i < ssize(variables); ++i) {
    parts[part_of_[variables[i]]].variables.push_back(i);
    places[part_of_[variables[i]]].push_back(place_of_[variables[i]]);
  }
  for (Index i = 0; i < ssize(parts); ++i) {
    parts[i].penalty = parts_[i].penalty->restrict_to(places[i]);
  }
  return std::make_shared<Sum>(std::move(parts));
}

double Sum::alpha_max(View u) const {
  double largest = 0;
  for (const auto& [penalty, variables] : parts_)
    largest = std::max(largest, penalty->alpha_max(take(u, variables)));
  return largest;
}

Conjugate Sum::conjugate(View u, double alpha, View w) const {
  Conjugate total{1, 0};
  for (const auto& [penalty, variables] : parts_) {
    const Conjugate own = penalty->conjugate(take(u, variables), alpha, take(w, variables));
    total.free_scale = std::min(total.free_scale, own.free_scale);
    total.value += own.value;
  }
  return total;
}

void Sum::score(View u, double alpha, View w, Span scores) const {
  for (const auto& [penalty, variables] : parts_) {
    Vector own(variables.size());
    penalty->score(take(u, variables), alpha, take(w, variables), own);
    put(own, variables, scores);
  }
}

std::unique_ptr<Sweeper> Sum::make_sweeper() const {
  std::vector<std::unique_ptr<Sweeper>> sweepers;
  for (const Part& part : parts_) {
    sweepers.push_back(part.penalty->make_sweeper());
    if (!sweepers.back()) return nullptr;
  }
  return std::make_unique<Updates>(*this, std::move(sweepers));
}

bool Sum::expand(View w, Expansion& expansion) const {
  Expansion own;
  for (const auto& [penalty, variables] : parts_) {
    own.clear();
    if (!penalty->expand(take(w, variables), own)) return false;
    expansion.is_sum_of_blocks = own.is_sum_of_blocks;
    for (Expansion::Term& term : own.terms) {
      for (Index& place : term.places) place += ssize(expansion.variables);
      expansion.terms.push_back(std::move(term));
    }
    for (Index i = 0; i < ssize(own.variables); ++i) {
      expansion.add(variables[own.variables[i]], own.gradient[i], own.diagonal[i], own.has_kink[i]);
    }
  }
  return true;
}

void Sum::confine(View w, Span guess) const {
  for (const auto& [penalty, variables] : parts_) {
    Vector own = take(guess, variables);
    penalty->confine(take(w, variables), own);
    put(own, variables, guess);
  }
}

}  // namespace structsparse
