#pragma once

#include "runtime/cpu/machine/Instruction.h"

namespace cuopt::cpu {

/// Instructions of which the last one leaves. Its targets are the indices of other blocks.
using BasicBlock = std::vector<Instruction>;

/// Joins blocks so that running the lowest address first makes lanes reconverge: a block comes
/// after all that lead to it, and a loop is contiguous with one branch back, at its end.
/// The first block is the entry.
std::vector<Instruction> layOut(std::vector<BasicBlock> blocks);

} // namespace cuopt::cpu
