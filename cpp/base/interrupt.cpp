#include "base/interrupt.hpp"

#include <utility>

namespace structsparse {
namespace {

// A check may wait for Python's lock, which changes hands every 5 ms.
constexpr std::chrono::milliseconds kCheckInterval{40};

thread_local InterruptScope* current = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<void()> check)
    : check_(std::move(check)),
      due_(std::chrono::steady_clock::now() + kCheckInterval),
      outer_(std::exchange(current, this)) {}

InterruptScope::~InterruptScope() { current = outer_; }

void poll_interrupt() {
  InterruptScope* scope = current;
  if (!scope || std::chrono::steady_clock::now() < scope->due_) return;
  scope->check_();
  scope->due_ = std::chrono::steady_clock::now() + kCheckInterval;
}

}  // namespace structsparse
