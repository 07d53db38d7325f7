#pragma once

#include "passes/aos-to-soa/View.h"
#include "passes/edit/Editor.h"

namespace cuopt::soa {

/// Gives a holder the view's type. Variables that are declared together with it and keep their
/// type get a declaration of their own. The first holder of such a declaration edits all of it.
void retype(Editor &editor, const Group &group, const View &view, const Holder &holder);

} // namespace cuopt::soa
