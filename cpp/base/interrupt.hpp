#pragma once

#include <chrono>
#include <functional>

namespace structsparse {

/// While alive, lets `poll_interrupt` on this thread call `check`, which cancels by throwing.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> check);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend void poll_interrupt();

  std::function<void()> check_;
  std::chrono::steady_clock::time_point due_;
  InterruptScope* outer_;
};

/// Costs one reading of the clock. Long loops call it at least every 50 ms.
void poll_interrupt();

}  // namespace structsparse
