#pragma once

#include "rewriter/support/Process.h"

#include <set>

namespace cuopt {

enum class VerifyMode { Auto, Gpu, Cpu, Off };

struct Options {
  Words files;
  std::string buildDirectory;
  /// What follows `--`.
  Words nvccFlags;
  Words targets;
  std::set<std::string> passes;
  std::optional<int> arch;
  VerifyMode verify = VerifyMode::Auto;
  /// The arguments of each workload; there is always at least one.
  std::vector<Words> workloads;
  std::chrono::seconds timeLimit{};
  bool reorderFloats = false;
  bool fix = false;
  bool check = false;
  std::string reportFile;
  std::string diffFile;
};

/// Exits after --help or --version; throws UserError for bad usage.
Options parseOptions(int argc, const char *const *argv);

} // namespace cuopt
