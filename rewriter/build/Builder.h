#pragma once

#include "passes/Passes.h"
#include "rewriter/build/Resources.h"
#include "rewriter/project/Project.h"

#include <future>
#include <mutex>

namespace cuopt {

/// The project's code does not build. The message is the compiler's output.
class BuildError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

enum class Device { Gpu, Cpu };

/// Builds versions of the project in a scratch folder, with its own compilers and flags. Each
/// distinct object is compiled once. Safe to call from several threads.
class Builder {
public:
  struct Object {
    fs::path file;
    /// Kernels go by the signature that they have in the original.
    ResourceTable resources;
    Renaming renaming;
    /// The compiler's output, if it failed.
    std::optional<std::string> error;
  };

  /// The chosen architecture, or those that the owner's command names.
  enum class For { Target, Owner };

  /// `files` holds, for each command, the project's files that it reads.
  Builder(const Project &project, const Scratch &scratch, int arch,
          std::vector<std::set<fs::path>> files);

  const Object &compile(std::size_t command, const Overlay &changes, For whom = For::Target);
  /// Throws BuildError.
  fs::path link(const Executable &executable, const Overlay &changes, Device device);
  Renaming renaming(const Executable &executable, const Overlay &changes);

private:
  using Key = std::tuple<std::size_t, Overlay, For>;

  Object compileNow(std::size_t index, const Overlay &changes, For whom);
  Words targetFlags() const;
  Finished runTool(const Words &words, const fs::path &directory, const fs::path &folder) const;

  const Project &project_;
  const Scratch &scratch_;
  int arch_;
  std::vector<std::set<fs::path>> files_;
  std::mutex mutex_;
  std::map<Key, std::shared_future<Object>> objects_;
};

} // namespace cuopt
