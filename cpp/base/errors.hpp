// Bad input is a std::invalid_argument whose message is fit to show to the user.
#pragma once

#include <sstream>
#include <stdexcept>

namespace structsparse {

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    reject(parts...);
  }
}

}  // namespace structsparse
