#include "rewriter/verify/Runner.h"

#include "rewriter/verify/RunFolder.h"

#include <llvm/ADT/StringExtras.h>

#include <cstdlib>

namespace cuopt {
namespace {

std::string prependTo(const char *variable, Words entries) {
  if (const char *current = std::getenv(variable); current && *current)
    entries.emplace_back(current);
  return llvm::join(entries, ":");
}

} // namespace

Runner::Runner(const Project &project, const Options &options, const Scratch &scratch,
               Builder &builder, Device device, Words variableSymbols)
    : project_(project), options_(options), scratch_(scratch), builder_(builder), device_(device),
      variableSymbols_(std::move(variableSymbols)),
      directory_(prepareRunFolder(scratch, options.workloads)) {}

std::vector<Workload> Runner::run(const std::vector<const Executable *> &executables,
                                  const Overlay &changes, int times) {
  std::vector<fs::path> programs(executables.size());
  std::vector<std::optional<std::string>> errors(executables.size());
  inParallel(executables.size(), [&](std::size_t index) {
    try {
      programs[index] = builder_.link(*executables[index], changes, device_);
    } catch (const BuildError &error) {
      errors[index] = error.what();
    }
  });
  std::vector<Workload> workloads;
  for (std::size_t index = 0; index < executables.size(); ++index) {
    for (const Words &arguments : options_.workloads) {
      Workload &workload = workloads.emplace_back(Workload{executables[index], {}, errors[index]});
      for (int count = 0; count < times && !errors[index]; ++count) {
        workload.runs.push_back(runOnce(programs[index], arguments, count % 2 == 1));
        // Blocks that wait for earlier ones, as in a device-wide scan, cannot run in reverse.
        if (device_ == Device::Cpu && count % 2 == 1 && workload.runs[0].unsupported.empty() &&
            !workload.runs.back().unsupported.empty())
          workload.runs.back() = runOnce(programs[index], arguments, false);
        if (workload.runs.back().timedOut)
          break;
      }
    }
    if (!errors[index])
      fs::remove_all(programs[index].parent_path());
  }
  return workloads;
}

Trace Runner::runOnce(const fs::path &program, const Words &arguments, bool reversed) const {
  const fs::path folder = scratch_.newFolder("trace");
  Words libraries{supportFolder()};
  llvm::append_range(libraries, project_.toolkit.libraryFolders);
  Command command{{program},
                  directory_,
                  {{trace::kFolderVariable, folder},
                   {trace::kOrderVariable, reversed ? "reverse" : "forward"},
                   {trace::kSymbolsVariable, llvm::join(variableSymbols_, ",")},
                   {"LD_LIBRARY_PATH", prependTo("LD_LIBRARY_PATH", libraries)},
                   // By name, since LD_PRELOAD cannot hold a path with a space.
                   {"LD_PRELOAD", prependTo("LD_PRELOAD", {"libcuopt_clock.so"})}},
                  options_.timeLimit};
  if (device_ == Device::Gpu)
    command.environment["CUDA_INJECTION64_PATH"] = supportFolder() / "libcuopt_gpu.so";
  llvm::append_range(command.words, arguments);
  Trace trace = readTrace(folder, cuopt::run(command));
  fs::remove_all(folder);
  return trace;
}

} // namespace cuopt
