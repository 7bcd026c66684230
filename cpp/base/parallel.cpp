#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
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

/// Calls `work`, which returns how many tasks it did, on each thread.
void share_out([[maybe_unused]] int threads, Index tasks, const std::function<Index()>& work) {
  const std::thread::id caller = std::this_thread::get_id();
  const Clock::time_point start = Clock::now();
  Clock::duration busy{};
  Index done_here = 0;
#pragma omp parallel num_threads(threads)
  {
    const Clock::time_point arrival = Clock::now();
    const Index done = work();
    if (std::this_thread::get_id() == caller) {
      done_here = done;
      busy = Clock::now() - arrival;
    }
  }
  const Clock::time_point now = Clock::now();
  const Clock::duration wait = now - start - busy;
  if (wait > kLeastWait && (done_here == tasks || done_here == 0))
    rest = {now + std::min<Clock::duration>(kRestPerWait * wait, kLongestRest), wait};
}

}  // namespace

void parallel_for(Index tasks, int threads, const std::function<void(Index)>& body) {
  std::atomic<Index> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work_until = [&](Clock::time_point end) {
    Index done = 0;
    try {
      for (Index task = next++; task < tasks; task = next++) {
        poll_interrupt();
        body(task);
        ++done;
        if (end < Clock::time_point::max() && Clock::now() > end) break;
      }
    } catch (...) {
      next = tasks;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
    return done;
  };
  if (threads <= 1 || tasks <= 1) {
    work_until(Clock::time_point::max());
  } else {
    const bool was_in_loop = std::exchange(is_in_loop, true);
    if (const Clock::time_point now = Clock::now(); now < rest.end) work_until(now + rest.wait);
    if (next < tasks)
      share_out(threads, tasks - next, [&] { return work_until(Clock::time_point::max()); });
    is_in_loop = was_in_loop;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace structsparse
