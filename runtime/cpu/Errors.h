#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace cuopt::cpu {

/// The program did something that is an error on a GPU too, or is undefined there.
class Fault : public std::runtime_error {
public:
  enum class Kind { IllegalAddress, MisalignedAddress, Synchronization, Assertion, Trap };

  Fault(Kind kind, const std::string &why) : std::runtime_error(why), kind_(kind) {}
  Kind kind() const { return kind_; }

private:
  Kind kind_;
};

/// The program may be fine, but the executor cannot run it. The text names what is missing.
class Unsupported : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

inline std::string hex(std::uint64_t value) {
  std::string digits;
  do {
    digits.insert(digits.begin(), "0123456789abcdef"[value % 16]);
    value /= 16;
  } while (value != 0);
  return "0x" + digits;
}

} // namespace cuopt::cpu
