#pragma once

#include "passes/aos-to-soa/Group.h"

namespace cuopt::soa {

/// The edits that convert some groups, each of another struct. They are made together because an
/// access to one array can stand in the index of another.
std::vector<Edit> convert(const Program &program, ArrayRef<Group> groups);

} // namespace cuopt::soa
