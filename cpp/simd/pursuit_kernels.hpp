// The lasso and matching pursuit for one signal, by an active set.
//
// The code is always optimal on its support. The atom that most exceeds its threshold enters, and
// pushes out those that reach zero on the way, so the objective only falls: ties and repeated
// atoms need no special care. Atoms are scanned in single precision, and those that could be the
// best within its error are measured again in double precision.
#pragma once

#include "simd/single_kernels.hpp"

namespace structsparse::simd {
namespace {

// Errors of a correlation, as shares of the sizes that are summed in it.
constexpr double kScanError = 2e-6;
constexpr double kExactError = 2e-15;
// An atom with less of its squared length outside the support's span depends on the support.
constexpr double kLeastPivot = 1e-12;
constexpr float kBarred = __builtin_inff();

inline unsigned lanes_at_least(Singles pack, float floor) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(pack, _mm512_set1_ps(floor), _CMP_GE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(_mm256_cmp_ps(pack, _mm256_set1_ps(floor), _CMP_GE_OQ));
#else
  unsigned lanes = 0;
  for (int lane = 0; lane < kSingleLanes; ++lane) lanes |= unsigned{pack[lane] >= floor} << lane;
  return lanes;
#endif
}

inline Singles larger(Singles a, Singles b) { return a > b ? a : b; }

inline float largest_lane(Singles pack) {
  typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));
  const Quad* quads = reinterpret_cast<const Quad*>(&pack);
  Quad top = quads[0];
  for (int i = 1; i < kSingleLanes / 4; ++i) top = top > quads[i] ? top : quads[i];
  const float low = top[0] > top[1] ? top[0] : top[1], high = top[2] > top[3] ? top[2] : top[3];
  return low > high ? low : high;
}

// A step on a support this large costs far more than a poll.
constexpr Index kLongStepSupport = 200;

class ActiveSet {
 public:
  ActiveSet(const PursuitRule& rule, const PursuitSignal& signal, const PursuitRoom& room)
      : rule_(rule),
        signal_(signal),
        room_(room),
        norm_(__builtin_sqrt(signal.squared_norm)),
        error_(signal.squared_norm) {}

  PursuitResult solve() {
    if (norm_ == 0) return {0, 0, true};
    prepare();
    for (Index step = 0, polishes = 0; step < 20 * rule_.capacity + 100; ++step) {
      if (count_ > kLongStepSupport) rule_.poll();
      const bool is_done =
          rule_.is_greedy && (count_ == rule_.capacity || error_ <= signal_.allowed_squared_error);
      const Entrant entrant = is_done ? Entrant{} : choose();
      if (entrant.atom >= 0) {
        if (!enter(entrant)) break;
        continue;
      }
      const Polish outcome = polish();
      if (outcome == Polish::optimal) return {count_, error_ > 0 ? error_ : 0, true};
      if (outcome == Polish::failed || ++polishes > 4) break;
    }
    return {count_, error_, false};
  }

 private:
  struct Entrant {
    Index atom = -1;
    double sign = 0;
    double excess = 0;
  };
  enum class Polish { optimal, moved, failed };

  const double* atom(Index j) const { return rule_.dictionary + j * rule_.padded_features; }
  double* chosen_atom(Index a) const { return room_.chosen_atoms + a * rule_.padded_features; }
  double* factor(Index a) const { return room_.factor + a * room_.stride; }
  float bar(Index j) const {
    return static_cast<float>(rule_.thresholds[j] * (1 + rule_.slack) / norm_);
  }

  void prepare() {
    narrow((1 + rule_.slack) / norm_, rule_.thresholds, rule_.padded_atoms, room_.bars);
    if (signal_.boosts) {
      narrow(1, signal_.boosts, rule_.padded_atoms, room_.boosts);
      for (Index j = 0; j < rule_.atoms; ++j)
        boost_ = signal_.boosts[j] > boost_ ? signal_.boosts[j] : boost_;
    }
    if (rule_.gram) return narrow(1 / norm_, signal_.values, rule_.padded_atoms, room_.start);
    for (Index i = 0; i < rule_.features; ++i) {
      room_.lines[observed_] = rule_.lines + i * rule_.padded_atoms;
      observed_ += !signal_.mask || signal_.mask[i] != 0;
    }
  }

  void update_residual() {
    for (Index i = 0; i < rule_.padded_features; i += 2 * kLanes) {
      Pack first = load(signal_.values + i), second = load(signal_.values + i + kLanes);
      for (Index a = 0; a < count_; ++a) {
        first -= room_.weights[a] * load(chosen_atom(a) + i);
        second -= room_.weights[a] * load(chosen_atom(a) + i + kLanes);
      }
      store(room_.residual + i, first);
      store(room_.residual + i + kLanes, second);
    }
  }

  double correlation(Index j) const {
    if (!rule_.gram) return dot(atom(j), room_.residual, rule_.padded_features);
    double total = signal_.values[j];
    for (Index a = 0; a < count_; ++a)
      total -= rule_.gram[j * rule_.atoms + room_.support[a]] * room_.weights[a];
    return total;
  }

  template <int kPacks>
  Singles scan_packs(Index first, Index lines, Singles top) const {
    Singles totals[kPacks] = {};
    for (int p = 0; p < kPacks && rule_.gram; ++p) totals[p] = singles(room_.start)[first + p];
    for (Index l = 0; l < lines; ++l) {
      for (int p = 0; p < kPacks; ++p)
        totals[p] += room_.factors[l] * singles(room_.lines[l])[first + p];
    }
#pragma GCC unroll 8
    for (int p = 0; p < kPacks; ++p) {
      Singles pull = rule_.is_nonnegative ? totals[p] : larger(totals[p], -totals[p]);
      if (signal_.boosts) pull *= singles(room_.boosts)[first + p];
      pull -= singles(room_.bars)[first + p];
      reinterpret_cast<Singles*>(room_.scores)[first + p] = pull;
      top = larger(top, pull);
    }
    return top;
  }

  /// Writes by how much each atom exceeds its threshold, over the signal's norm. Returns the most.
  float scan() {
    const double unit = 1 / norm_;
    if (rule_.gram) {
      for (Index a = 0; a < count_; ++a) {
        room_.lines[a] = rule_.lines + room_.support[a] * rule_.padded_atoms;
        room_.factors[a] = static_cast<float>(-unit * room_.weights[a]);
      }
    } else {
      update_residual();
      for (Index i = 0, l = 0; i < rule_.features; ++i) {
        room_.factors[l] = static_cast<float>(unit * room_.residual[i]);
        l += !signal_.mask || signal_.mask[i] != 0;
      }
    }
    const Index packs = rule_.padded_atoms / kSingleLanes, lines = rule_.gram ? count_ : observed_;
    Singles top = Singles{} - kBarred;
    Index first = 0;
    for (; first + 8 <= packs; first += 8) top = scan_packs<8>(first, lines, top);
    for (; first + 2 <= packs; first += 2) top = scan_packs<2>(first, lines, top);
    if (first < packs) top = scan_packs<1>(first, lines, top);
    return largest_lane(top);
  }

  double gross() const {
    double total = norm_;
    for (Index a = 0; a < count_; ++a) total += __builtin_fabs(room_.weights[a]);
    return total;
  }

  Entrant choose() {
    const float top = scan();
    const double size = gross(), margin = kScanError * boost_ * size / norm_;
    const float floor = top > margin ? top - 2 * margin : -margin;
    Entrant best;
    double best_score = 0;
    for (Index first = 0; first < rule_.padded_atoms; first += kSingleLanes) {
      for (unsigned lanes = lanes_at_least(*singles(room_.scores + first), floor); lanes;
           lanes &= lanes - 1) {
        const Index j = first + __builtin_ctz(lanes);
        const double found = correlation(j),
                     pull = rule_.is_nonnegative ? found : __builtin_fabs(found);
        const double excess = pull - rule_.thresholds[j],
                     score = excess * (signal_.boosts ? signal_.boosts[j] : 1);
        if (excess <= rule_.slack * rule_.thresholds[j] + kExactError * size || score <= best_score)
          continue;
        best = {j, found < 0 ? -1.0 : 1.0, excess};
        best_score = score;
      }
    }
    return best;
  }

  double dot_factor(Index a, const double* x) const {
    Pack total{};
    for (Index i = 0; i < count_; i += kLanes) total += load(factor(a) + i) * load(x + i);
    return sum(total);
  }

  /// direction = G⁻¹·products, for the support's Gram matrix G. Returns their product.
  double solve_for_products() {
    Pack total{};
    for (Index i = 0; i < count_; i += kLanes) {
      Pack even{}, odd{};
      Index a = 0;
      for (; a + 2 <= count_; a += 2) {
        even += room_.products[a] * load(factor(a) + i);
        odd += room_.products[a + 1] * load(factor(a + 1) + i);
      }
      if (a < count_) even += room_.products[a] * load(factor(a) + i);
      store(room_.half + i, even + odd);
      total += (even + odd) * (even + odd);
    }
    for (Index a = 0; a < count_; ++a) room_.direction[a] = dot_factor(a, room_.half);
    return sum(total);
  }

  /// A reflection gathers the atom's column of the factor in the last row, and both are dropped.
  void remove(Index gone) {
    const Index last = count_ - 1;
    double* normal = factor(gone);
    const double length =
        __builtin_copysign(__builtin_sqrt(dot_factor(gone, normal)), normal[last]);
    normal[last] += length;
    const double inverse = 1 / (length * normal[last]);
    for (Index a = 0; a < count_; ++a) {
      if (a == gone) continue;
      const double along = inverse * dot_factor(a, normal);
      for (Index i = 0; i < count_; i += kLanes)
        store(factor(a) + i, load(factor(a) + i) - along * load(normal + i));
      factor(a)[last] = 0;
    }
    for (Index i = 0; i < count_; i += kLanes) store(normal + i, load(factor(last) + i));
    room_.bars[room_.support[gone]] = bar(room_.support[gone]);
    room_.support[gone] = room_.support[last];
    room_.weights[gone] = room_.weights[last];
    room_.signs[gone] = room_.signs[last];
    room_.products[gone] = room_.products[last];
    for (Index i = 0; !rule_.gram && i < rule_.padded_features; ++i)
      chosen_atom(gone)[i] = chosen_atom(last)[i];
    count_ = last;
  }

  void append(Entrant entrant, double weight, double pivot) {
    const Index j = entrant.atom, place = count_;
    const double inverse = 1 / __builtin_sqrt(pivot);
    for (Index a = 0; a < place; ++a) {
      if (place % kLanes == 0) store(factor(a) + place, Pack{});
      factor(a)[place] = -inverse * room_.direction[a];
    }
    ++count_;
    for (Index i = 0; i < count_; i += kLanes) store(factor(place) + i, Pack{});
    factor(place)[place] = inverse;
    room_.support[place] = j;
    room_.weights[place] = weight;
    const bool has_kink = !rule_.is_greedy && (rule_.is_nonnegative || rule_.thresholds[j] > 0);
    room_.signs[place] = has_kink ? entrant.sign : 0;
    room_.bars[j] = kBarred;
    for (Index i = 0; !rule_.gram && i < rule_.padded_features; i += kLanes) {
      store(chosen_atom(place) + i,
            signal_.mask ? load(atom(j) + i) * load(signal_.mask + i) : load(atom(j) + i));
    }
  }

  /// False if the support cannot take the atom.
  bool enter(Entrant entrant) {
    const Index j = entrant.atom;
    for (Index a = 0; a < count_; ++a) {
      room_.products[a] = rule_.gram ? rule_.gram[j * rule_.atoms + room_.support[a]]
                                     : dot(atom(j), chosen_atom(a), rule_.padded_features);
    }
    const double own =
        rule_.ridges[j] +
        (signal_.mask ? weighted_dot(atom(j), signal_.mask, atom(j), rule_.padded_features) : 1);
    for (double size = 0;;) {
      const double pivot = own - solve_for_products();
      const bool is_dependent = pivot <= kLeastPivot * own;
      double length = is_dependent ? 1e300 : entrant.excess / pivot;
      Index gone = -1;
      for (Index a = 0; a < count_ && !rule_.is_greedy; ++a) {
        const double rate = entrant.sign * room_.signs[a] * room_.direction[a],
                     room = __builtin_fabs(room_.weights[a]);
        if (rate * length <= room || (is_dependent && rate < 1e-7)) continue;
        length = room / rate;
        gone = a;
      }
      if (gone < 0 && (is_dependent || count_ == rule_.capacity)) {
        // Nothing is lost if what the atom offers is the error of the support's own solution.
        room_.bars[j] = kBarred;
        return size == 0 &&
               (rule_.is_greedy || entrant.excess <= 2 * rule_.slack * rule_.thresholds[j] +
                                                         1e3 * kExactError * norm_);
      }
      for (Index a = 0; a < count_; ++a)
        room_.weights[a] -= entrant.sign * length * room_.direction[a];
      size += length;
      if (gone < 0) {
        error_ -= length * entrant.excess;
        append(entrant, entrant.sign * size, pivot);
        return true;
      }
      entrant.excess -= length * pivot;
      if (entrant.excess < 0) entrant.excess = 0;
      remove(gone);
    }
  }

  /// Checks the support's own conditions, mends what rounding has done to them, and finds the
  /// error.
  Polish polish() {
    if (!rule_.gram) update_residual();
    const double size = gross();
    bool is_optimal = true;
    double error = signal_.squared_norm;
    for (Index a = 0; a < count_; ++a) {
      const Index j = room_.support[a];
      const double found = correlation(j);
      if (rule_.gram) error -= room_.weights[a] * (signal_.values[j] + found);
      room_.products[a] =
          found - rule_.ridges[j] * room_.weights[a] - room_.signs[a] * rule_.thresholds[j];
      is_optimal &= __builtin_fabs(room_.products[a]) <=
                    rule_.slack * rule_.thresholds[j] + kExactError * size;
    }
    error_ = rule_.gram ? error : dot(room_.residual, room_.residual, rule_.padded_features);
    if (is_optimal) return Polish::optimal;
    solve_for_products();
    for (Index a = 0; a < count_; ++a) {
      room_.weights[a] += room_.direction[a];
      if (!(room_.weights[a] * room_.signs[a] >= 0)) return Polish::failed;
    }
    return Polish::moved;
  }

  const PursuitRule rule_;
  const PursuitSignal signal_;
  const PursuitRoom room_;
  const double norm_;
  double error_;  // between polishes, right for matching pursuit alone
  double boost_ = 1;
  Index count_ = 0;
  Index observed_ = 0;
};

PursuitResult pursue(const PursuitRule& rule, const PursuitSignal& signal,
                     const PursuitRoom& room) {
  return ActiveSet(rule, signal, room).solve();
}

}  // namespace
}  // namespace structsparse::simd
