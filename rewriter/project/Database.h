#pragma once

#include "rewriter/project/CompileCommand.h"

namespace cuopt {

/// Reads a compile_commands.json. Throws UserError if it is missing or malformed.
std::vector<CompileCommand> readDatabase(const fs::path &file);

/// What it takes to link one of the project's programs.
struct Executable {
  std::string name;
  /// Indices of compile commands whose objects are linked in whole.
  std::vector<std::size_t> objects;
  /// The members of each static library of the project that it links.
  std::vector<std::vector<std::size_t>> archives;
  /// Libraries from outside, as nvcc takes them.
  Words linkFlags;

  std::set<std::size_t> units() const;
};

struct Targets {
  std::vector<Executable> executables;
  std::set<std::size_t> libraryUnits;
};

/// Finds the link commands of a Ninja or Make build that CMake generated, without running it.
Targets readTargets(const fs::path &buildFolder, const std::vector<CompileCommand> &commands);

} // namespace cuopt
