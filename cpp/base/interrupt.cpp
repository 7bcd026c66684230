#include "base/interrupt.hpp"

#include <pthread.h>

#include <atomic>
#include <future>
#include <thread>
#include <utility>

namespace structsparse {
namespace {

// A check may wait for Python's lock, which changes hands every 5 ms.
constexpr std::chrono::milliseconds kCheckInterval{40};

thread_local InterruptScope* current = nullptr;

// BLAS frees its buffers at exit, so the process first waits for work that may be using them.
std::atomic<int> running = 0;
[[maybe_unused]] const int exit_handler = std::atexit([] {
  while (running > 0) std::this_thread::sleep_for(kCheckInterval);
});
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { running = 0; });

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

void run_abandonably(std::function<void()> work) {
  if (!current) return work();
  std::packaged_task<void()> task(std::move(work));
  std::future<void> done = task.get_future();
  std::thread([task = std::move(task)]() mutable {
    ++running;
    task();
    --running;
  }).detach();
  while (done.wait_for(kCheckInterval / 4) != std::future_status::ready) poll_interrupt();
  done.get();
}

}  // namespace structsparse
