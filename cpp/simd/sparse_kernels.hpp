// One line of a compressed matrix against interleaved vectors, which each entry reaches in one
// cache line.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

template <int kWidth>
struct Interleaved {
  static constexpr int kPart = kWidth < kLanes ? kWidth : kLanes, kParts = kWidth / kPart;
  typedef double Part __attribute__((vector_size(8 * kPart), aligned(8)));
};

/// Calls `use.operator()<width>(positions, value)`, where value(e) is the centred entry.
template <class Use>
inline void with_entries(const SparseLine& line, int width, Use use) {
  const auto with_value = [&](const auto* positions, auto value) {
    if (width == 8) return use.template operator()<8>(positions, value);
    if (width == 4) return use.template operator()<4>(positions, value);
    use.template operator()<1>(positions, value);
  };
  const auto with_arrays = [&](const auto* positions, const auto* values) {
    if (const double* centers = line.position_centers)
      return with_value(positions, [=](Index e) { return values[e] - centers[positions[e]]; });
    with_value(positions, [=, center = line.center](Index e) { return values[e] - center; });
  };
  const auto with_positions = [&](const auto* positions) {
    line.single_precision ? with_arrays(positions, static_cast<const float*>(line.values))
                          : with_arrays(positions, static_cast<const double*>(line.values));
  };
  line.long_indices ? with_positions(static_cast<const std::int64_t*>(line.positions))
                    : with_positions(static_cast<const std::int32_t*>(line.positions));
}

void scatter(const SparseLine& line, int width, const double* factors, double* out) {
  with_entries(line, width, [=, count = line.count]<int kWidth>(const auto* positions, auto value) {
    using Part = Interleaved<kWidth>::Part;
    constexpr int kParts = Interleaved<kWidth>::kParts;
    Part own[kParts];
    for (int p = 0; p < kParts; ++p) own[p] = reinterpret_cast<const Part*>(factors)[p];
#pragma GCC unroll 2
    for (Index e = 0; e < count; ++e) {
      Part* sums = reinterpret_cast<Part*>(out + Index{positions[e]} * kWidth);
      const double entry = value(e);
      for (int p = 0; p < kParts; ++p) sums[p] += entry * own[p];
    }
  });
}

void collect(const SparseLine& line, int width, const double* in, double* out) {
  with_entries(line, width, [=, count = line.count]<int kWidth>(const auto* positions, auto value) {
    using Part = Interleaved<kWidth>::Part;
    constexpr int kParts = Interleaved<kWidth>::kParts;
    Part even[kParts] = {}, odd[kParts] = {};
    const auto add_entry = [&](Index e, Part* totals) {
      const Part* factors = reinterpret_cast<const Part*>(in + Index{positions[e]} * kWidth);
      const double entry = value(e);
      for (int p = 0; p < kParts; ++p) totals[p] += entry * factors[p];
    };
    for (Index e = 0; e + 1 < count; e += 2) add_entry(e, even), add_entry(e + 1, odd);
    if (count % 2 == 1) add_entry(count - 1, even);
    for (int p = 0; p < kParts; ++p) reinterpret_cast<Part*>(out)[p] = even[p] + odd[p];
  });
}

}  // namespace
}  // namespace structsparse::simd
