#include "rewriter/search/Meter.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr std::int64_t kUsualBlock = 256;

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
  std::string own = signatureOf(instance.symbol);
  const ResourceTable &table =
      builder_.compile(workspace_.commandOf(instance.unit), workspace_.changes()).resources;
  const auto *entry = table.contains(arch_) ? findKernel(table.at(arch_), own) : nullptr;
  return entry ? entry->first : own;
}

std::optional<Footprint> Meter::footprint(const KernelInfo &kernel, const Overlay &version) const {
  std::optional<Footprint> worst;
  for (const InstanceInfo &instance : kernel.instances) {
    const ResourceTable &table =
        builder_.compile(workspace_.commandOf(instance.unit), version).resources;
    const auto *entry =
        table.contains(arch_) ? findKernel(table.at(arch_), signature(instance)) : nullptr;
    if (!entry)
      continue;
    const Resources *found = &entry->second;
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
  for (const InstanceInfo &instance : kernel.instances) {
    const std::size_t command = workspace_.commandOf(instance.unit);
    for (const Builder::For whom : audiences(command, forOwnerToo)) {
      const ResourceTable &changed = builder_.compile(command, version, whom).resources;
      for (const auto &[arch, kernels] :
           builder_.compile(command, workspace_.changes(), whom).resources) {
        const auto *before = findKernel(kernels, signature(instance));
        const auto *after =
            changed.contains(arch) ? findKernel(changed.at(arch), signature(instance)) : nullptr;
        if (!before)
          continue;
        if (const auto reason = after ? regressionOf(instance, before->second, after->second,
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

// An edit can change a kernel's parameters, so a kernel with no overloads goes by its name.
Meter::Selector Meter::only(const KernelInfo &kernel) const {
  std::map<const Executable *, std::set<std::string>> byProgram;
  for (const Executable &executable : project_.executables)
    byProgram[&executable] = signatures(kernel, executable);
  const bool overloaded = llvm::any_of(workspace_.kernels(), [&](const KernelInfo &other) {
    return other.id != kernel.id && other.id.name == kernel.id.name &&
           other.id.file == kernel.id.file;
  });
  return [byProgram, overloaded](const Executable &executable, const std::string &signature) {
    return llvm::any_of(byProgram.at(&executable), [&](const std::string &own) {
      return overloaded ? own == signature : nameIn(own) == nameIn(signature);
    });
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
