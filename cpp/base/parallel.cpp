#include "base/parallel.hpp"

#include <atomic>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

#include "base/interrupt.hpp"

namespace structsparse {

#ifdef _OPENMP

namespace {

// libgomp's pool does not survive fork: the child would wait for threads that it does not have.
std::atomic<bool> forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int max_threads() { return forked || omp_in_parallel() ? 1 : omp_get_max_threads(); }
void set_max_threads(int threads) { omp_set_num_threads(threads); }

#else

int max_threads() { return 1; }
void set_max_threads(int) {}

#endif

void parallel_for(Index tasks, int threads, const std::function<void(Index)>& body) {
  std::atomic<Index> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (Index task = next++; task < tasks; task = next++) {
        poll_interrupt();
        body(task);
      }
    } catch (...) {
      next = tasks;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  if (threads > 1 && tasks > 1) {
#pragma omp parallel num_threads(threads)
    work();
  } else {
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace structsparse
