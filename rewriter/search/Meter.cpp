#include "rewriter/search/Meter.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr std::int64_t kUsualBlock = 256;

const Resources *findKernel(const ResourceTable &table, int arch, const std::string &signature) {
  return table.contains(arch) && table.at(arch).contains(signature) ? &table.at(arch).at(signature)
                                                                    : nullptr;
}

std::optional<std::string> regressionOf(const InstanceInfo &instance, const Resources &before,
                                        const Resources &after, bool isDebugBuild) {
  // A debug build keeps every variable on the stack.
  if (after.stack > before.stack && !isDebugBuild)
    return llvm::formatv("it would {0}: {1} bytes of stack instead of {2}",
                         after.spills > before.spills ? "spill registers"
                                                      : "move an array to local memory",
                         after.stack, before.stack);
  if (largestBlock(after) <
      std::min<std::int64_t>(largestBlock(before), instance.maxThreads.value_or(1024)))
    return llvm::formatv(
        "with {0} registers a block of more than {1} threads could no longer launch",
        after.registers, largestBlock(after));
  if (after.shared > before.shared &&
      after.shared + instance.maxDynamicShared.value_or(0) > kSharedLimit)
    return "it would need more than 48 KB of shared memory";
  return std::nullopt;
}

} // namespace

Meter::Meter(const Project &project, const Workspace &workspace, Builder &builder, int arch)
    : project_(project), workspace_(workspace), builder_(builder), arch_(arch) {}

std::vector<Builder::For> Meter::audiences(std::size_t index, bool forOwnerToo) const {
  const CompileCommand &command = project_.commands[index];
  const std::set<int> own =
      command.archFlags.empty() ? std::set{project_.toolkit.defaultArch} : command.architectures;
  if (!forOwnerToo || !command.isCuda || own == std::set{arch_})
    return {Builder::For::Target};
  return {Builder::For::Target, Builder::For::Owner};
}

void Meter::precompile(const std::vector<Overlay> &versions, bool forOwnerToo) const {
  std::vector<std::tuple<std::size_t, const Overlay *, Builder::For>> jobs;
  for (const Overlay &version : versions)
    for (const std::size_t command : project_.related)
      for (const Builder::For whom : audiences(command, forOwnerToo))
        jobs.emplace_back(command, &version, whom);
  inParallel(jobs.size(), [&](std::size_t index) {
    const auto &[command, version, whom] = jobs[index];
    builder_.compile(command, *version, whom);
  });
}

std::optional<std::string> Meter::compileError(const Overlay &version, bool forOwnerToo) const {
  precompile({workspace_.changes(), version}, forOwnerToo);
  for (const std::size_t command : project_.related)
    for (const Builder::For whom : audiences(command, forOwnerToo))
      if (const auto &error = builder_.compile(command, version, whom).error;
          error && !builder_.compile(command, workspace_.changes(), whom).error)
        return error;
  return std::nullopt;
}

// The two compilers can mangle a dependent parameter type differently, and nvcc's counts.
std::string Meter::signature(const InstanceInfo &instance) const {
  return renamed(
      builder_.compile(workspace_.commandOf(instance.unit), workspace_.changes()).renaming,
      signatureOf(instance.symbol));
}

std::optional<Footprint> Meter::footprint(const KernelInfo &kernel, const Overlay &version) const {
  std::optional<Footprint> worst;
  for (const InstanceInfo &instance : kernel.instances) {
    const ResourceTable &table =
        builder_.compile(workspace_.commandOf(instance.unit), version).resources;
    const Resources *found = findKernel(table, arch_, signature(instance));
    if (!found)
      continue;
    const std::int64_t threads = instance.maxThreads.value_or(0);
    worst = worst.value_or(Footprint{{}, 1});
    Resources &most = worst->resources;
    most = {std::max(most.registers, found->registers), std::max(most.spills, found->spills),
            std::max(most.stack, found->stack), std::max(most.shared, found->shared)};
    worst->occupancy =
        std::min(worst->occupancy, occupancy(arch_, *found, threads ? threads : kUsualBlock,
                                             instance.maxDynamicShared.value_or(0)));
    worst->blockSizeKnown &= instance.maxThreads.has_value();
  }
  return worst;
}

std::optional<std::string> Meter::regression(const KernelInfo &kernel, const Overlay &version,
                                             bool forOwnerToo) const {
  const auto reason = regression(kernel, kernel, version, forOwnerToo);
  if (!reason)
    return std::nullopt;
  // The edit may launch the kernel with a smaller block.
  Workspace edited = workspace_;
  return edited.accept(version)
             ? reason
             : regression(kernel, edited.kernel(kernel.id), version, forOwnerToo);
}

std::optional<std::string> Meter::regression(const KernelInfo &kernel, const KernelInfo &edited,
                                             const Overlay &version, bool forOwnerToo) const {
  for (const auto &[instance, now] : llvm::zip(kernel.instances, edited.instances)) {
    const std::size_t command = workspace_.commandOf(instance.unit);
    for (const Builder::For whom : audiences(command, forOwnerToo)) {
      const ResourceTable &changed = builder_.compile(command, version, whom).resources;
      const ResourceTable &accepted =
          builder_.compile(command, workspace_.changes(), whom).resources;
      for (const int arch : llvm::make_first_range(accepted)) {
        const Resources *before = findKernel(accepted, arch, signature(instance));
        const Resources *after = findKernel(changed, arch, signature(instance));
        if (!before)
          continue;
        if (const auto reason = after ? regressionOf(now, *before, *after,
                                                     project_.commands[command].debugsDevice())
                                      : "ptxas no longer reports the kernel")
          return llvm::formatv("{0} on sm_{1}", *reason, arch);
      }
    }
  }
  return std::nullopt;
}

std::set<std::string> Meter::signatures(const KernelInfo &kernel) const {
  std::set<std::string> found;
  for (const InstanceInfo &instance : kernel.instances)
    found.insert(signature(instance));
  return found;
}

std::set<std::string> Meter::signatures(const KernelInfo &kernel,
                                        const Executable &executable) const {
  KernelInfo linked = kernel;
  const std::set<std::size_t> units = executable.units();
  std::erase_if(linked.instances, [&](const InstanceInfo &instance) {
    return !units.contains(workspace_.commandOf(instance.unit));
  });
  return signatures(linked);
}

Meter::Selector Meter::only(const KernelInfo &kernel) const {
  std::map<const Executable *, std::set<std::string>> byProgram;
  for (const Executable &executable : project_.executables)
    byProgram[&executable] = signatures(kernel, executable);
  return [byProgram](const Executable &executable, const std::string &signature) {
    return byProgram.at(&executable).contains(signature);
  };
}

Spending Meter::spending(const std::vector<Workload> &workloads, const Selector &selected) {
  Spending total;
  for (const Workload &workload : workloads) {
    if (workload.problem())
      continue;
    total.time.nanoseconds.resize(workload.runs.size());
    for (const auto &[index, run] : llvm::enumerate(workload.runs))
      for (const auto &[signature, cost] : run.costs) {
        if (!selected(*workload.job.executable, signature))
          continue;
        total.time.nanoseconds[index] += static_cast<double>(cost.nanoseconds);
        if (index == 0)
          total.counts += cost;
      }
  }
  return total;
}

} // namespace cuopt
