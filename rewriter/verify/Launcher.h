#pragma once

#include "rewriter/project/Toolkit.h"

#include <atomic>

namespace cuopt {

/// Runs commands behind a prefix such as `srun --gpus=1`, or directly if there is none.
///
/// The prefix starts this program again, which reads the command from the scratch folder. So the
/// command's environment does not reach the prefix, and its time limit leaves out the queue.
class Launcher {
public:
  Launcher(Words prefix, const Scratch &scratch) : prefix_(std::move(prefix)), scratch_(scratch) {}

  /// Throws UserError if the prefix does not start the command.
  Finished run(const Command &command);
  /// The first GPU that a command would find.
  std::optional<Gpu> findGpu();
  /// How long the prefix has kept commands waiting so far.
  std::chrono::milliseconds waited() const { return std::chrono::milliseconds(waited_.load()); }

  /// The far side. Returns false if these are not arguments that a Launcher gave.
  static bool serve(const Words &arguments);

private:
  /// Returns the fields of the reply.
  Words ask(const char *verb, const Words &request);

  Words prefix_;
  const Scratch &scratch_;
  std::atomic<std::int64_t> waited_ = 0;
};

} // namespace cuopt
