#include <cstdlib>
#include <stdexcept>
#include <string>

#include "simd/kernels.hpp"

namespace structsparse::simd {

extern const Kernels baseline_kernels;
#ifdef STRUCTSPARSE_X86_KERNELS
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;
#endif

namespace {

const Kernels* best_up_to(const std::string& cap) {
  if (cap != "baseline" && cap != "avx2" && cap != "avx512") {
    throw std::invalid_argument("STRUCTSPARSE_ISA must be baseline, avx2 or avx512, not " + cap);
  }
#ifdef STRUCTSPARSE_X86_KERNELS
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl");
  if (cap == "avx512" && has_avx512) return &avx512_kernels;
  if (cap != "baseline" && has_avx2) return &avx2_kernels;
#endif
  return &baseline_kernels;
}

const Kernels*& chosen() {
  static const Kernels* table = [] {
    const char* cap = std::getenv("STRUCTSPARSE_ISA");
    return best_up_to(cap && *cap ? cap : "avx512");
  }();
  return table;
}

}  // namespace

const Kernels& kernels() { return *chosen(); }

void cap_instruction_set(const char* name) { chosen() = best_up_to(name); }

}  // namespace structsparse::simd
