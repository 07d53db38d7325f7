#pragma once

#include <stdexcept>

namespace cuopt {

/// Bad usage or input. The message names the cause and the remedy; the exit status is 2.
class UserError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A signal asked the program to stop. Unwinding removes the scratch folder.
struct Interrupted {
  int signal = 0;
};

} // namespace cuopt
