#pragma once

#include "rewriter/build/Signatures.h"
#include "rewriter/support/Process.h"
#include "runtime/trace/Protocol.h"

#include <set>

namespace cuopt {

/// Bytes that a run produced: a copy to the host, or a buffer after a launch that changed it.
struct Observation {
  /// The signature of the kernel that wrote it, and the number of that launch. Empty for a copy.
  std::string kernel;
  std::uint64_t launch = 0;
  int buffer = -1;
  std::size_t size = 0;
  std::uint64_t hash = 0;
  /// Null where the run kept only the hash.
  std::shared_ptr<const std::string> bytes;
};

/// One run of the user's program. Kernels go by the signature that they have in the original.
struct Trace {
  int status = 0;
  bool timedOut = false;
  /// Whether the record is whole. A program that never reached CUDA leaves none.
  bool complete = false;
  std::string lastOutput;
  std::vector<Observation> observations;
  /// The launch parameters that pointed into each buffer, and the buffers that are variables.
  std::multimap<int, std::pair<std::string, std::size_t>> bindings;
  std::map<int, std::string> variables;
  std::map<int, std::size_t> bufferSizes;
  /// The most threads in a probed launch.
  std::map<std::string, std::uint64_t> threads;
  std::map<std::string, trace::Cost> costs;
  /// On a GPU, the first launches of each kernel, in order.
  std::map<std::string, std::vector<trace::Launch>> launches;
  /// By kernel; a fault whose kernel is not known goes under "".
  std::map<std::string, std::string> failures;
  std::set<std::string> unsupported;
};

/// Reads what the recorder left in a folder.
Trace readTrace(const fs::path &folder, const Finished &finished, const Renaming &renaming);

} // namespace cuopt
