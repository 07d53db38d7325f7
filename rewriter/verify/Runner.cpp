#include "rewriter/verify/Runner.h"

#include "rewriter/support/Text.h"
#include "rewriter/verify/Compare.h"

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
      variableSymbols_(std::move(variableSymbols)), folder_(scratch, options.workloads) {}

std::optional<std::string> Workload::problem() const {
  if (buildError)
    return "the program cannot be built for verification: " + firstError(*buildError);
  return whyUnusable(runs);
}

std::vector<std::vector<Workload>> Runner::run(const std::vector<Job> &jobs,
                                               const std::vector<Overlay> &versions, int times) {
  std::map<std::pair<const Overlay *, const Executable *>, Linked> programs;
  for (const Overlay &version : versions)
    for (const Job &job : jobs)
      programs[{&version, job.executable}];
  inParallel(programs.size(), [&](std::size_t index) {
    auto &[key, linked] = *std::next(programs.begin(), static_cast<std::ptrdiff_t>(index));
    try {
      linked.program = builder_.link(*key.second, *key.first, device_);
      linked.renaming = builder_.renaming(*key.second, *key.first);
    } catch (const BuildError &error) {
      linked.error = error.what();
    }
  });
  std::vector<std::vector<Workload>> results(versions.size());
  for (const Job &job : jobs)
    for (int count = 0; count < times; ++count)
      for (const auto &[version, workloads] : llvm::zip(versions, results)) {
        const Linked &linked = programs.at({&version, job.executable});
        if (count == 0)
          workloads.push_back({job, {}, linked.error});
        if (!linked.error && llvm::none_of(workloads.back().runs, std::mem_fn(&Trace::timedOut)))
          addRun(workloads.back(), linked);
      }
  for (const Linked &linked : llvm::make_second_range(programs))
    if (!linked.error)
      fs::remove_all(linked.program.parent_path());
  return results;
}

void Runner::addRun(Workload &workload, const Linked &program) {
  const bool reversed = device_ == Device::Cpu && workload.runs.size() % 2 == 1;
  Trace trace = runOnce(program, *workload.job.arguments, reversed);
  // Blocks that wait for earlier ones, as in a device-wide scan, cannot run in reverse.
  if (reversed && !trace.unsupported.empty() && workload.runs[0].unsupported.empty())
    trace = runOnce(program, *workload.job.arguments, false);
  workload.runs.push_back(std::move(trace));
}

Trace Runner::runOnce(const Linked &program, const Words &arguments, bool reversed) {
  const fs::path folder = scratch_.newFolder("trace");
  Words libraries{supportFolder()};
  llvm::append_range(libraries, project_.toolkit.libraryFolders);
  Command command{{program.program},
                  folder_.fresh(),
                  {{trace::kFolderVariable, folder},
                   {trace::kOrderVariable, reversed ? "reverse" : "forward"},
                   {trace::kSymbolsVariable, llvm::join(variableSymbols_, ",")},
                   {"LD_LIBRARY_PATH", prependTo("LD_LIBRARY_PATH", libraries)},
                   {"ASAN_OPTIONS", prependTo("ASAN_OPTIONS", {"verify_asan_link_order=0"})},
                   // By name, since LD_PRELOAD cannot hold a path with a space.
                   {"LD_PRELOAD", prependTo("LD_PRELOAD", {"libcuopt_clock.so"})}},
                  options_.timeLimit};
  if (device_ == Device::Gpu)
    command.environment["CUDA_INJECTION64_PATH"] = supportFolder() / "libcuopt_gpu.so";
  llvm::append_range(command.words, arguments);
  Trace trace = readTrace(folder, cuopt::run(command), program.renaming);
  fs::remove_all(folder);
  return trace;
}

} // namespace cuopt
