#pragma once

#include "passes/Passes.h"
#include "rewriter/project/Project.h"

namespace cuopt {

/// The project's CUDA sources as parsed, with the edits accepted so far.
class Workspace {
public:
  /// Throws UserError if a given source cannot be parsed. It first calls `requireCompiles` with
  /// that command, since nvcc's own error is the one that the user knows.
  Workspace(const Project &project, int arch,
            const std::function<void(std::size_t)> &requireCompiles);

  const Program &program() const { return *program_; }
  const std::vector<KernelInfo> &kernels() const { return kernels_; }
  const KernelInfo &kernel(const KernelId &id) const;
  /// The compile command of a unit that InstanceInfo names.
  std::size_t commandOf(std::size_t unit) const { return commands_[unit]; }
  const std::vector<std::size_t> &commands() const { return commands_; }
  /// For each of the project's commands, the files that it reads.
  std::vector<std::set<fs::path>> filesByCommand() const;
  /// Whether the kernel lies in a given file or in a header that one includes.
  bool isRequested(const KernelInfo &kernel) const;

  /// Every file that was read, as it was then.
  const Overlay &originals() const { return originals_; }
  const Overlay &changes() const { return changes_; }
  /// The changes with further edits, or nothing if these overlap.
  std::optional<Overlay> with(const std::vector<Edit> &edits) const;
  /// Parses the changed files again. If that fails, returns why and keeps what it had.
  std::optional<std::string> accept(const Overlay &changes);

private:
  ParseResult parse(std::size_t command, const Overlay &changes) const;
  void analyseUnits();

  const Project &project_;
  int arch_;
  std::vector<std::size_t> commands_;
  std::vector<std::shared_ptr<const Unit>> units_;
  std::vector<std::set<fs::path>> files_;
  Surroundings surroundings_;
  std::shared_ptr<const Program> program_;
  std::vector<KernelInfo> kernels_;
  Overlay originals_;
  Overlay changes_;
};

} // namespace cuopt
