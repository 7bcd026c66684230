#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

#include "base/interrupt.hpp"

namespace structsparse {
namespace {

using Clock = std::chrono::steady_clock;

// A loop ends only when all its threads have turned up. If other programs hold the cores, that
// takes milliseconds. After such a wait, short loops run alone for this many times as long.
constexpr int kRestPerWait = 30;
constexpr std::chrono::microseconds kLeastWait{300};
constexpr std::chrono::milliseconds kLongestRest{250};

/// It decides which thread runs a task, and so changes no result.
struct Rest {
  Clock::time_point end;
  Clock::duration wait{};
};

thread_local Rest rest;
thread_local bool is_in_loop = false;

}  // namespace

#ifdef _OPENMP

namespace {

// libgomp's pool does not survive fork: the child would wait for threads that it does not have.
std::atomic<bool> forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int max_threads() { return forked || is_in_loop || omp_in_parallel() ? 1 : omp_get_max_threads(); }
void set_max_threads(int threads) { omp_set_num_threads(threads); }

#else

int max_threads() { return 1; }
void set_max_threads(int) {}

#endif

namespace {

/// The tasks of one loop, and its first failure.
class Loop {
 public:
  Loop(Index tasks, const std::function<void(Index)>& body) : tasks_(tasks), body_(body) {}

  Index left() const { return tasks_ - next_; }

  /// Takes tasks until none is left, or until `end`. Returns how many it did.
  Index work(std::optional<Clock::time_point> end = std::nullopt) {
    Index done = 0;
    guard([&] {
      for (Index task = next_++; task < tasks_; task = next_++) {
        poll_interrupt();
        body_(task);
        ++done;
        if (end && Clock::now() > *end) break;
      }
    });
    return done;
  }

  /// For the other threads, which hear no signals: they stop once any task has failed.
  void help() {
    const InterruptScope scope([this] {
      if (has_failed_) throw std::runtime_error("The loop was cancelled");
    });
    ++helpers_;
    work();
    --helpers_;
  }

  /// OpenMP's own wait would be deaf to interrupts.
  void wait_for_helpers() {
    const Clock::time_point start = Clock::now();
    while (helpers_ > 0) {
      if (!has_failed_) guard(poll_interrupt);
      const Clock::duration waited = Clock::now() - start;
      waited < kLongestSpin
          ? std::this_thread::yield()
          : std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, kLongestSpin));
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr std::chrono::milliseconds kLongestSpin{5};

  template <class Run>
  void guard(Run run) {
    try {
      run();
    } catch (...) {
      next_ = tasks_;
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  Index tasks_;
  const std::function<void(Index)>& body_;
  std::atomic<Index> next_ = 0;
  std::atomic<int> helpers_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

void share_out(Loop& loop, [[maybe_unused]] int threads) {
  const std::thread::id caller = std::this_thread::get_id();
  const Clock::time_point start = Clock::now();
  const Index tasks = loop.left();
  Clock::duration busy{};
  Index done_here = 0;
#pragma omp parallel num_threads(threads)
  if (std::this_thread::get_id() == caller) {
    const Clock::time_point arrival = Clock::now();
    done_here = loop.work();
    busy = Clock::now() - arrival;
    loop.wait_for_helpers();
  } else {
    loop.help();
  }
  const Clock::time_point now = Clock::now();
  const Clock::duration wait = now - start - busy;
  if (wait > kLeastWait && (done_here == tasks || done_here == 0))
    rest = {now + std::min<Clock::duration>(kRestPerWait * wait, kLongestRest), wait};
}

}  // namespace

void parallel_for(Index tasks, int threads, const std::function<void(Index)>& body) {
  Loop loop(tasks, body);
  if (threads <= 1 || tasks <= 1) {
    loop.work();
  } else {
    const bool was_in_loop = std::exchange(is_in_loop, true);
    if (const Clock::time_point now = Clock::now(); now < rest.end) loop.work(now + rest.wait);
    if (loop.left() > 0) share_out(loop, threads);
    is_in_loop = was_in_loop;
  }
  loop.rethrow();
}

}  // namespace structsparse
