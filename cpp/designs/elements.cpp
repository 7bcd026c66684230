#include "designs/elements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

namespace structsparse {
namespace {

struct Flag {
  std::uint8_t bits;
  operator double() const { return bits != 0; }
};

/// IEEE half precision.
struct Half {
  std::uint16_t bits;

  operator double() const {
    if ((bits & 0x7c00) == 0x7c00) return std::numeric_limits<double>::quiet_NaN();  // or infinity
    const double size = bits & 0x7c00 ? std::bit_cast<float>((bits & 0x7fffu) << 13) * 0x1p112
                                      : (bits & 0x3ff) * 0x1p-24;
    return bits & 0x8000 ? -size : size;
  }
};

template <class Element, bool kIsSwapped>
void read(const char* __restrict start, Index step, Index count, double* __restrict out) {
  const auto convert = [](const char* place) -> double {
    std::array<char, sizeof(Element)> bytes;
    std::memcpy(bytes.data(), place, sizeof(Element));
    if constexpr (kIsSwapped) std::ranges::reverse(bytes);
    Element element;
    std::memcpy(&element, kIsSwapped ? bytes.data() : place, sizeof(Element));
    return static_cast<double>(element);
  };
  if (step == sizeof(Element)) {  // a loop that vectorises
    for (Index i = 0; i < count; ++i) out[i] = convert(start + i * sizeof(Element));
  } else {
    for (Index i = 0; i < count; ++i) out[i] = convert(start + i * step);
  }
}

template <class... Elements>
ElementReader of_size(Index bytes, bool is_swapped) {
  ElementReader found = nullptr;
  ((found = bytes != sizeof(Elements) ? found
            : is_swapped              ? read<Elements, true>
                                      : read<Elements, false>),
   ...);
  return found;
}

}  // namespace

ElementReader find_reader(char kind, Index bytes, bool is_swapped) {
  using namespace std;
  switch (kind) {
    case 'b':
      return of_size<Flag>(bytes, is_swapped);
    case 'i':
      return of_size<int8_t, int16_t, int32_t, int64_t>(bytes, is_swapped);
    case 'u':
      return of_size<uint8_t, uint16_t, uint32_t, uint64_t>(bytes, is_swapped);
    case 'f':
      return of_size<Half, float, double>(bytes, is_swapped);
    default:
      return nullptr;
  }
}

}  // namespace structsparse
