// One register of doubles. Only kernels.cpp includes this header and its neighbours *_kernels.hpp.
// All of them have internal linkage and use no library template: a weak symbol compiled for
// AVX-512 could be the copy that the linker gives to the baseline code.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "simd/kernels.hpp"

namespace structsparse::simd {
namespace {

#if defined(__AVX512F__)
constexpr Index kLanes = 8;
#elif defined(__AVX2__)
constexpr Index kLanes = 4;
#else
constexpr Index kLanes = 2;
#endif

typedef double Pack __attribute__((vector_size(8 * kLanes)));
typedef float SinglePack __attribute__((vector_size(4 * kLanes)));
using Mask = decltype(Pack{} < Pack{});

inline Pack broadcast(double x) { return x - Pack{}; }

inline Pack load(const double* x) {
  Pack pack;
  __builtin_memcpy(&pack, x, sizeof pack);
  return pack;
}

inline Pack load(const float* x) {
  // gcc 12 converts the generic form in two halves.
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(x));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(x));
#else
  SinglePack pack;
  __builtin_memcpy(&pack, x, sizeof pack);
  return __builtin_convertvector(pack, Pack);
#endif
}

#if defined(__AVX512F__)
inline __mmask8 first_lanes(Index count) { return count < kLanes ? (1 << count) - 1 : 0xff; }
#elif defined(__AVX2__)
inline __m256i first_lanes(Index count) {
  return reinterpret_cast<__m256i>(Mask{0, 1, 2, 3} < count);
}
#endif

/// The first `count` numbers, at least one, and then zeros.
inline Pack load_first(const double* x, Index count) {
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_pd(first_lanes(count), x);
#elif defined(__AVX2__)
  return _mm256_maskload_pd(x, first_lanes(count));
#else
  Pack pack{};
  __builtin_memcpy(&pack, x, (count > 1 ? 2 : 1) * sizeof(double));
  return pack;
#endif
}

inline Pack load_first(const float* x, Index count) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_maskz_loadu_ps(first_lanes(count), x));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(
      _mm_maskload_ps(x, _mm_cmplt_epi32(_mm_set_epi32(3, 2, 1, 0), _mm_set1_epi32(int(count)))));
#else
  float numbers[kLanes] = {};
  __builtin_memcpy(numbers, x, (count > 1 ? 2 : 1) * sizeof(float));
  return load(numbers);
#endif
}

// Unlike memcpy, this store cannot alias pointers, which then stay in registers.
typedef double UnalignedPack __attribute__((vector_size(8 * kLanes), aligned(8)));
inline void store(double* x, Pack pack) { *reinterpret_cast<UnalignedPack*>(x) = pack; }

/// Writes the first `count` lanes, at least one.
inline void store_first(double* x, Index count, Pack pack) {
#if defined(__AVX512F__)
  _mm512_mask_storeu_pd(x, first_lanes(count), pack);
#elif defined(__AVX2__)
  _mm256_maskstore_pd(x, first_lanes(count), pack);
#else
  x[0] = pack[0];
  if (count > 1) x[1] = pack[1];
#endif
}

/// These two read and write a whole register, or the part of one with which a line ends.
struct Whole {
  template <class Number>
  Pack load(const Number* x) const {
    return simd::load(x);
  }
  void store(double* x, Pack pack) const { simd::store(x, pack); }
};

struct Part {
  Index count;

  template <class Number>
  Pack load(const Number* x) const {
    return load_first(x, count);
  }
  void store(double* x, Pack pack) const { store_first(x, count, pack); }
};

/// Calls `visit(position, lanes)` on each register's worth of [first, last).
template <class Visit>
[[gnu::always_inline]] inline void in_packs(Index first, Index last, Visit visit) {
#pragma GCC unroll 2
  for (; first + kLanes <= last; first += kLanes) visit(first, Whole{});
  if (first < last) visit(first, Part{last - first});
}

inline Mask bits(Pack x) { return reinterpret_cast<Mask>(x); }
inline Pack from_bits(Mask x) { return reinterpret_cast<Pack>(x); }
inline Pack where(Mask mask, Pack x) { return from_bits(mask & bits(x)); }
inline Pack magnitude(Pack x) { return from_bits(bits(x) & 0x7fffffffffffffff); }
inline Pack min(Pack a, Pack b) { return a < b ? a : b; }
inline Pack max(Pack a, Pack b) { return a > b ? a : b; }

/// By halves, which takes a third of the instructions of going lane by lane.
template <class Register>
inline double sum(Register pack) {
  if constexpr (sizeof pack == 64) {
    return sum(__builtin_shufflevector(pack, pack, 0, 1, 2, 3) +
               __builtin_shufflevector(pack, pack, 4, 5, 6, 7));
  } else if constexpr (sizeof pack == 32) {
    return sum(__builtin_shufflevector(pack, pack, 0, 1) +
               __builtin_shufflevector(pack, pack, 2, 3));
  } else {
    return static_cast<double>(pack[0] + pack[1]);
  }
}

/// Writes the chosen lanes side by side and returns how many. May write a whole register.
inline Index store_chosen(double* out, Mask mask, Pack x) {
#if defined(__AVX512F__)
  const __mmask8 chosen = _mm512_movepi64_mask(reinterpret_cast<__m512i>(mask));
  store(out, _mm512_maskz_compress_pd(chosen, x));
  return __builtin_popcount(chosen);
#elif defined(__AVX2__)
  struct Orders {
    alignas(32) int halves[16][8];
  };
  static constexpr Orders kOrders = [] {
    Orders orders{};
    for (int chosen = 0; chosen < 16; ++chosen) {
      for (int half = 0, kept = 0; half < 8; ++half) {
        if (chosen >> (half / 2) & 1) orders.halves[chosen][kept++] = half;
      }
    }
    return orders;
  }();
  const int chosen = _mm256_movemask_pd(from_bits(mask));
  const __m256i order = _mm256_load_si256(reinterpret_cast<const __m256i*>(kOrders.halves[chosen]));
  store(out, _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(x), order)));
  return __builtin_popcount(chosen);
#else
  Index count = 0;
  for (Index lane = 0; lane < kLanes; ++lane) {
    out[count] = x[lane];
    count -= mask[lane];
  }
  return count;
#endif
}

/// Calls `visit(pack, parity)` on all of x, padded with zeros. Parity picks one of two
/// accumulators, which hides the latency of their additions.
template <class Visit>
inline void for_each_pack(const double* x, Index n, Visit visit) {
  Index i = 0;
  for (; i + 2 * kLanes <= n; i += 2 * kLanes) {
    visit(load(x + i), 0);
    visit(load(x + i + kLanes), 1);
  }
  for (; i < n; i += kLanes) visit(load_first(x + i, n - i), 0);
}

template <class Map>
inline void transform(const double* x, Index n, double* out, Map map) {
  in_packs(0, n, [&](Index i, auto lanes) { lanes.store(out + i, map(lanes.load(x + i))); });
}

}  // namespace
}  // namespace structsparse::simd
