#include "passes/edit/RegisterLimit.h"

namespace cuopt {
namespace {

/// Up to here every thread can have the 255 registers that are the most a kernel uses.
constexpr std::int64_t kAlwaysLaunchable = 256;

bool hasOnlySmallBlocks(const Program &program, const Instance &instance) {
  const auto shapes = ifProved([&] { return blockShapes(program, instance); });
  return shapes && llvm::all_of(*shapes, [](const BlockShape &shape) {
           return maxThreads(shape) <= kAlwaysLaunchable &&
                  llvm::none_of(shape, std::mem_fn(&Values::isConfigurable));
         });
}

} // namespace

void keepLargeBlocksLaunchable(const KernelFacts &facts, const Kernel &kernel, Editor &editor) {
  const FunctionDecl *function = facts.instance.function;
  if (function->getMostRecentDecl()->hasAttr<CUDALaunchBoundsAttr>() ||
      llvm::all_of(kernel.instances, [&](const Instance &instance) {
        return hasOnlySmallBlocks(facts.program, instance);
      }))
    return;
  if (const FunctionDecl *pattern = function->getTemplateInstantiationPattern())
    function = pattern;
  const NestedNameSpecifierLoc scope = function->getQualifierLoc();
  const unsigned name = editor.spanOf(scope ? scope.getBeginLoc() : function->getLocation()).begin;
  editor.replace({name, name}, "__launch_bounds__(1024) ");
}

} // namespace cuopt
