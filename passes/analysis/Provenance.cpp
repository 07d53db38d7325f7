#include "passes/analysis/Provenance.h"

#include "passes/analysis/provenance/Tracer.h"

namespace cuopt {

bool mayBeSame(const Allocation &first, const Allocation &second) {
  const auto agree = [](const auto &pair) { return std::get<0>(pair) == std::get<1>(pair); };
  return first.holder == second.holder &&
         std::ranges::equal(first.path, second.path, provenance::mayMatch) &&
         llvm::all_of(llvm::zip(llvm::reverse(first.stack), llvm::reverse(second.stack)), agree);
}

std::vector<Allocation> allocationsOf(const Program &program, const Located<Expr> &value,
                                      const Path &path, const Stack &stack,
                                      const std::set<const Expr *> &skipped) {
  return provenance::Tracer(program, skipped).trace({value, path, stack});
}

} // namespace cuopt
