#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace cuopt {

/// The time that the search may take.
class Budget {
public:
  using Seconds = std::chrono::duration<double>;

  /// `elapsed` tells the time that counts so far.
  Budget(std::optional<std::chrono::seconds> limit, std::function<Seconds()> elapsed)
      : limit_(limit), elapsed_(std::move(elapsed)) {}

  std::optional<std::chrono::seconds> limit() const { return limit_; }
  Seconds left() const { return limit_ ? *limit_ - elapsed_() : Seconds::max(); }
  bool isSpent() const { return left() <= Seconds::zero(); }

private:
  std::optional<std::chrono::seconds> limit_;
  std::function<Seconds()> elapsed_;
};

} // namespace cuopt
