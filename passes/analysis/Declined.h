#pragma once

#include <optional>
#include <stdexcept>

namespace cuopt {

/// A fact cannot be proved or an edit cannot be made. The message is for the user, and names the
/// place. It is thrown only through the project's own frames, never through Clang's.
class Declined : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// For facts that are useful but not required.
template <typename Prove> auto ifProved(Prove prove) -> std::optional<decltype(prove())> {
  try {
    return prove();
  } catch (const Declined &) {
    return std::nullopt;
  }
}

} // namespace cuopt
