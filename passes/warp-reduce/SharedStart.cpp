#include "passes/warp-reduce/SharedStart.h"

#include "passes/analysis/Spelling.h"

namespace cuopt {
namespace {

bool startsAtNumber(Editor &editor, const Body &body, const SumLoop &sum) {
  return constantOf(bare(sum.counted.start), body.context()) >= 0 &&
         wordsOf(editor.text(sum.counted.start)).empty();
}

} // namespace

std::string sharedStart(Editor &editor, const Body &body, const SumLoop &sum) {
  const QualType type = sum.counted.counter->getType();
  // With `auto` or braces, an unsigned start does not turn into an int.
  const bool mustStaySigned =
      type->isSignedIntegerType() &&
      (type->getContainedAutoType() || isa<InitListExpr>(body.parent(sum.counted.start)));
  const std::string thread =
      startsAtNumber(editor, body, sum) && !mustStaySigned ? "threadIdx.x" : "int(threadIdx.x)";
  const std::string start = editor.text(sum.counted.start);
  return start == "0" ? thread : asOperand(start, body.unit()) + " + " + thread;
}

std::string entryTest(Editor &editor, const Body &body, const SumLoop &sum) {
  const VarDecl *counter = sum.counted.counter;
  if (startsAtNumber(editor, body, sum) ||
      (counter->getType()->isSignedIntegerType() && !sum.bound->getType()->isUnsignedIntegerType()))
    return {};
  const std::string start = editor.text(sum.counted.start);
  const bool converts = !body.context().hasSameUnqualifiedType(bare(sum.counted.start)->getType(),
                                                               counter->getType());
  const auto *test = cast<BinaryOperator>(bare(sum.counted.loop->getCond()));
  return (converts ? "static_cast<" + spellElementType(body.unit(), counter, counter->getType()) +
                         ">(" + start + ")"
                   : asOperand(start, body.unit())) +
         " " + test->getOpcodeStr().str() + " " + editor.text(sum.bound);
}

} // namespace cuopt
