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

/// Runs work that cannot poll on another thread, and polls for it. After an interrupt the work runs
/// to its end unwatched, so it must own all that it touches.
void run_abandonably(std::function<void()> work);

}  // namespace structsparse
