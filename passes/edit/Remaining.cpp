#include "passes/edit/Remaining.h"

#include <llvm/Support/FormatVariadic.h>

namespace cuopt {

std::string remainingText(const Unit &unit, const Editor &editor, const UnitLoop &loop,
                          StringRef position) {
  const auto *binary = dyn_cast<BinaryOperator>(loop.bound->IgnoreImpCasts());
  // Another configuration may define a macro as `1 << 10`.
  const bool bindsLoosely =
      (!isa<ParenExpr>(loop.bound->IgnoreImpCasts()) && isConfigurable(unit, loop.bound)) ||
      isa<ConditionalOperator>(loop.bound->IgnoreImpCasts()) ||
      (binary && !binary->isAdditiveOp() && !binary->isMultiplicativeOp());
  return llvm::formatv(bindsLoosely ? "({0}) - {1}{2}" : "{0} - {1}{2}", editor.text(loop.bound),
                       position, loop.inclusive ? " + 1" : "");
}

} // namespace cuopt
