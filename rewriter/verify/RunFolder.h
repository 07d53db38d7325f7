#pragma once

#include "rewriter/support/Process.h"

namespace cuopt {

/// Makes a stand-in for the working folder, so that the user's program finds its inputs and cannot
/// overwrite the user's files by a relative path. It holds copies of what the arguments name, and
/// of the nearest other files up to a limit.
fs::path prepareRunFolder(const Scratch &scratch, const std::vector<Words> &workloads);

} // namespace cuopt
