#pragma once

#include "rewriter/search/Session.h"

namespace cuopt {

/// Runs the passes in turn, and keeps of each what builds and runs of the whole program show to be
/// equal and better. A step that is equal but no better is kept in reserve, and offered again
/// together with a later pass that applies only after it.
void searchGreedily(Session &session, const Passes &passes, const std::set<KernelId> &kernels);

} // namespace cuopt
