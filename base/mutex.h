#pragma once

#include <absl/base/thread_annotations.h>

#include <mutex>

namespace berth {

// A std::mutex that clang's -Wthread-safety understands, for use with ABSL_GUARDED_BY. Debian's
// absl::Mutex is not used: ThreadSanitizer cannot see it lock, and it always detects deadlocks.
class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex* mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex_->lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_->unlock(); }

 private:
  Mutex* const mutex_;
};

}  // namespace berth
