// Every access of a kernel to memory passes through here, so this is where checks and counts go.
#pragma once

#include "runtime/cpu/machine/Context.h"

namespace cuopt::cpu {

struct Access {
  enum Kind { Read, Write, Atomic };

  Kind kind = Read;
  Space space = Space::Generic;
  /// A power of two, and also the alignment that the address needs.
  std::size_t size = 1;
};

using Pointers = PerLane<std::byte *>;

/// Finds the bytes at `base` plus `offset` for each of `lanes`, and counts the access. Shared
/// addresses have 32 bits, and the others 64. Throws Fault.
void locate(Context &context, Access access, const Register &base, std::uint64_t offset, Mask lanes,
            Pointers &pointers);

/// The same for one lane, without counting.
std::byte *locate(Context &context, Access access, Address address, unsigned lane);

} // namespace cuopt::cpu
