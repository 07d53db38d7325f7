#pragma once

#include "rewriter/support/Process.h"

namespace cuopt {

struct ShellCommand {
  fs::path directory;
  /// The program comes first, without the assignments and launchers before it.
  Words words;
};

/// The commands of a line such as `cd src && LANG=C ccache nvcc a.cu 2>log`, each with the folder
/// that it runs in. Nothing is run or expanded.
std::vector<ShellCommand> commandsOfLine(std::string_view line, const fs::path &directory);

/// Drops what precedes the program: `NAME=value`, `env`, and launchers such as ccache.
Words withoutLaunchers(Words words);

} // namespace cuopt
