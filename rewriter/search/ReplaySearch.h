#pragma once

#include "rewriter/search/Session.h"

namespace cuopt {

/// Searches combinations of the passes by replay on the GPU, and accepts the winners that the whole
/// program confirms. Returns the kernels that replay cannot judge, and leaves them untouched.
std::set<KernelId> searchByReplay(Session &session, const Passes &passes);

} // namespace cuopt
