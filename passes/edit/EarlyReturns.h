#pragma once

#include "passes/analysis/Body.h"
#include "passes/edit/Editor.h"

namespace cuopt {

/// The `if (condition) return;` that a return belongs to, if that stands directly in the kernel's
/// body and does nothing else.
const IfStmt *guardOf(const Body &body, const ReturnStmt *exit);

/// The opposite of a condition, as a person would write it.
std::string negation(const Editor &editor, const Expr *condition,
                     Editor::Substitution substitution);

/// Turns `if (c) return; rest` into `if (!c) { rest }`, from the first of `guards` to the end of
/// the kernel, so that all threads stay for a barrier. Returns the span and its new text; the
/// edits made inside it so far are included.
std::pair<Span, std::string> keepAllThreads(Editor &editor, const Body &body,
                                            ArrayRef<const IfStmt *> guards);

} // namespace cuopt
