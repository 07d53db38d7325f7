#pragma once

#include "rewriter/search/Result.h"

namespace cuopt {

/// A unified diff that `git apply` or `patch -p1`  takes.
std::string diffOf(const Result &result);

/// The table of kernels, the reasons for what was left alone, and the total.
std::string summaryOf(const Result &result);

std::string jsonOf(const Result &result);

/// Shortens the paths in a message to the form that the user typed.
std::string withShortPaths(const std::string &message);

} // namespace cuopt
