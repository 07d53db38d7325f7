#pragma once

namespace cuopt::cpu {

/// Reports that the program needs `feature`, and returns the error code for it.
int refuseCall(const char *feature);

} // namespace cuopt::cpu
