#pragma once

#include "passes/analysis/Body.h"
#include "passes/edit/Editor.h"

namespace cuopt {

/// Removes the locals whose every use lies in the code that an edit drops, since they would draw
/// warnings. `isStillNamed` protects those that the new code mentions.
void removeUnusedLocals(Editor &editor, const Body &body, std::vector<const Stmt *> dropped,
                        llvm::function_ref<bool(const VarDecl *)> isStillNamed);

} // namespace cuopt
