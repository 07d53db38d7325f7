#pragma once

#include <future>
#include <map>
#include <mutex>

namespace cuopt {

/// Computes each value once, however many threads ask for it. An exception is kept like a value.
template <typename Key, typename Value> class Memo {
public:
  template <typename Compute> const Value &get(const Key &key, Compute compute) {
    std::unique_lock lock(mutex_);
    std::shared_future<Value> &slot = values_[key];
    if (!slot.valid())
      slot = std::async(std::launch::deferred, std::move(compute));
    const std::shared_future<Value> value = slot;
    lock.unlock();
    return value.get();
  }

private:
  std::mutex mutex_;
  std::map<Key, std::shared_future<Value>> values_;
};

} // namespace cuopt
