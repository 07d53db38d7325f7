#pragma once

#include "runtime/trace/Replay.h"

#include <map>
#include <string_view>

namespace cuopt {

/// What a module of machine code holds.
struct Cubin {
  struct Kernel {
    std::string symbol;
    /// Equal for equal machine code.
    std::uint64_t code = 0;
  };

  /// By signature.
  std::map<std::string, Kernel> kernels;
  /// By a name that does not depend on the source's path.
  std::map<std::string, trace::Variable> variables;
};

/// Reads a cubin, or the first uncompressed one inside an object file. Empty if there is none.
Cubin readCubin(std::string_view bytes);

} // namespace cuopt
