#pragma once

#include <string_view>
#include <vector>

namespace cuopt::cpu {

/// The PTX of each translation unit behind the argument of __cudaRegisterFatBinary. There are
/// several after a device link. Of several architectures the newest counts. Throws Unsupported.
std::vector<std::string_view> embeddedPtx(const void *wrapper);

} // namespace cuopt::cpu
