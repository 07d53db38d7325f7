// Before:  void move(Particle *p)    { p[i].x += p[i].vx; }   cudaMemcpy(d, h, bytes, kind);
// After:   void move(ParticleSoA p)  { p.x[i] += p.vx[i]; }   soaMemcpy(d, h, bytes, kind);
#include "passes/aos-to-soa/AosToSoa.h"

#include "passes/KernelPass.h"
#include "passes/analysis/Races.h"
#include "passes/analysis/Uniformity.h"
#include "passes/aos-to-soa/Columns.h"
#include "passes/aos-to-soa/Conversion.h"
#include "passes/aos-to-soa/Flow.h"
#include "passes/aos-to-soa/Legality.h"

namespace cuopt {
namespace {

using namespace soa;

/// Whether a kernel's parameter points to structs of the user's, and may be indexed by thread.
bool isWorthFollowing(const Instance &instance, const ParmVarDecl *parameter) {
  const Unit &unit = *instance.unit;
  const CXXRecordDecl *record = recordOf(parameter->getType());
  if (shapeOf(parameter->getType()) != Shape::Pointer || !record->hasDefinition() ||
      record->isUnion() || !unit.fileOf(record->getLocation()) || record->field_empty())
    return false;
  if (llvm::hasSingleElement(record->fields()) && record->field_begin()->getType()->isScalarType())
    return false;
  const Body body(unit, instance.function);
  const Uniformity uniformity(body);
  return llvm::any_of(unit.uses().of(parameter), [&](const Use &use) {
    const Stmt *user = unit.uses().consumer(use.reference, use.function);
    const auto *subscript = dyn_cast_or_null<ArraySubscriptExpr>(user);
    return subscript ? !uniformity.isUniform(subscript->getIdx())
                     : !isa_and_nonnull<MemberExpr>(user);
  });
}

/// Whether the threads of a warp may pick different elements.
bool isStrided(const Rewrite &rewrite) {
  const auto &[unit, function, node] = rewrite.at;
  const Expr *index = rewrite.element.index;
  if (!index || !function)
    return false;
  if (!function->hasAttr<CUDAGlobalAttr>())
    return function->hasAttr<CUDADeviceAttr>() && !constantOf(index, unit->context());
  const Body body(*unit, function);
  return !Uniformity(body).isUniform(index);
}

std::optional<Group> convertibleGroup(const Program &program, const PassOptions &options,
                                      const Holder &parameter) {
  nameOfRecord(*parameter.unit, recordOf(parameter.type()));
  Group group = groupOf(program, parameter);
  if (llvm::none_of(group.rewrites, isStrided))
    return std::nullopt;
  if (llvm::none_of(group.rewrites, [](const Rewrite &rewrite) {
        return rewrite.kind == Rewrite::Call &&
               libraryName(cast<CallExpr>(rewrite.at.node)) == "cudaMalloc";
      }))
    parameter.decline("is never given an array from cudaMalloc");
  for (const KernelId &kernel : group.kernels)
    if (!options.kernels.contains(kernel))
      parameter.decline("shares its array with " + kernel.name + ", which may not be edited");
  requireOneDevice(program, group);
  // What cannot be edited must not take other groups down with it.
  convert(program, group);
  return group;
}

/// The arrays of one struct share a view, so they form one group.
void mergeByRecord(std::vector<Group> &groups, Group group) {
  const auto same = std::ranges::find(groups, group.recordPlace(), &Group::recordPlace);
  if (same == groups.end()) {
    groups.push_back(std::move(group));
    return;
  }
  same->declarations.merge(group.declarations);
  same->kernels.merge(group.kernels);
  llvm::append_range(same->rewrites, group.rewrites);
}

/// Takes a group out of `groups`, with all that are linked to it through kernels.
std::vector<Group> takeLinked(std::vector<Group> &groups, std::set<KernelId> &kernels) {
  std::vector<Group> linked;
  const auto isLinked = [&](const Group &group) {
    return linked.empty() ||
           llvm::any_of(group.kernels, [&](const KernelId &id) { return kernels.contains(id); });
  };
  for (auto next = groups.begin(); next != groups.end(); next = llvm::find_if(groups, isLinked)) {
    kernels.insert(next->kernels.begin(), next->kernels.end());
    linked.push_back(std::move(*next));
    groups.erase(next);
  }
  return linked;
}

Candidate candidateFor(const Program &program, ArrayRef<Group> groups) {
  std::vector<std::string> names;
  for (const Group &group : groups)
    names.push_back(nameOfRecord(*group.unit, group.record));
  Candidate candidate{"store " + llvm::join(names, " and ") + " as one array a field",
                      convert(program, groups),
                      {"proved: every use of the arrays is known, and none depends on their layout",
                       "needs up to twice the device memory for these arrays"}};
  candidate.changesLayout = true;
  return candidate;
}

} // namespace

std::vector<Proposal> proposeAosToSoa(const Program &program, const PassOptions &options) {
  std::vector<Group> groups;
  const auto isConverted = [&](const Unit &unit, const ParmVarDecl *parameter) {
    return llvm::any_of(groups, [&](const Group &group) {
      return group.declarations.contains(placeOf(unit, parameter->getLocation()));
    });
  };
  std::vector<Proposal> proposals =
      forEachKernel(program, options, [&](const Kernel &kernel, Proposal &proposal) {
        for (const Instance &instance : kernel.instances)
          for (const ParmVarDecl *parameter : instance.function->parameters())
            attempt(proposal, [&] {
              if (isConverted(*instance.unit, parameter) || !isWorthFollowing(instance, parameter))
                return;
              if (auto group = convertibleGroup(program, options, {instance.unit, parameter}))
                mergeByRecord(groups, std::move(*group));
            });
      });

  while (!groups.empty()) {
    std::set<KernelId> kernels;
    const std::vector<Group> linked = takeLinked(groups, kernels);
    Proposal joint{{kernels.begin(), kernels.end()}};
    attempt(joint, [&] {
      for (const Kernel &kernel : program.kernels())
        if (kernels.contains(kernel.id) && findRace(program, kernel))
          throw Declined("'" + kernel.id.name + "' uses the same arrays, and has a data race");
      joint.candidates.push_back(candidateFor(program, linked));
    });
    std::erase_if(proposals, [&](const Proposal &single) {
      const bool isPart = kernels.contains(single.kernels.front());
      if (isPart)
        llvm::append_range(joint.declines, single.declines);
      return isPart;
    });
    proposals.push_back(std::move(joint));
  }
  return proposals;
}

} // namespace cuopt
