#include "runtime/cpu/machine/Access.h"

#include "runtime/cpu/Errors.h"

#include <algorithm>

namespace cuopt::cpu {
namespace {

constexpr Address kSectorSize = 32;
constexpr Address kBanks = 32;
constexpr Address kBankSize = 4;

[[noreturn]] void fail(const Context &context, Access access, Address address, unsigned lane,
                       Fault::Kind kind, const std::string &problem) {
  static constexpr std::array kVerbs{"read", "write", "atomic"};
  throw Fault(kind, std::string(kVerbs[access.kind]) + " of " + std::to_string(access.size) +
                        " bytes at " + hex(address) + " " + problem + ", by " +
                        context.describe(lane));
}

Space spaceOf(Address generic) {
  switch (windowOf(generic)) {
  case kSharedWindow:
    return Space::Shared;
  case kLocalWindow:
    return Space::Local;
  case kParamWindow:
    return Space::Param;
  default:
    return Space::Global;
  }
}

/// The addresses of one space that are valid for a lane, and where their bytes are.
struct Range {
  Address begin = 0;
  std::size_t size = 0;
  std::byte *bytes = nullptr;
};

Range rangeAround(Context &context, Space space, Address address, unsigned lane) {
  BlockState &block = context.block;
  switch (space) {
  case Space::Shared:
    return {0, block.shared.size(), block.shared.data()};
  case Space::Local:
    return {0, context.frame.offset + context.frame.size, context.local[lane].data()};
  case Space::Param:
    // Writes to this space are refused before they get here.
    return {0, block.launch.parameters.size(),
            const_cast<std::byte *>(block.launch.parameters.data())};
  default:
    const Allocation *found = block.memory.find(address);
    return found ? Range{found->begin, found->size, bytesAt(found->begin)} : Range{};
  }
}

std::string outside(Space space, const Range &range) {
  switch (space) {
  case Space::Shared:
    return "is outside the block's " + std::to_string(range.size) + " bytes of shared memory";
  case Space::Local:
    return "is outside the thread's local memory";
  case Space::Param:
    return "is outside the kernel's parameters";
  default:
    return "is outside every allocation";
  }
}

void count(Context &context, Access access, const Pointers &pointers, Mask lanes) {
  trace::Cost &cost = context.block.cost;
  if (access.kind == Access::Atomic) {
    cost.atomics += std::popcount(lanes);
    return;
  }
  // Lanes mostly touch rising addresses, which needs no sorting.
  PerLane<Address> sectors;
  std::size_t distinct = 0;
  Address last = 0;
  bool rises = true;
  for (const unsigned lane : LanesOf{lanes}) {
    const Address sector = addressOf(pointers[lane]) / kSectorSize;
    sectors[distinct] = sector;
    distinct += sector != last ? 1 : 0;
    rises &= sector >= last;
    last = sector;
  }
  if (!rises) {
    std::sort(sectors.begin(), sectors.begin() + distinct);
    distinct = std::unique(sectors.begin(), sectors.begin() + distinct) - sectors.begin();
  }
  cost.sectors += distinct;
}

/// Lanes that want different words of one bank take turns. Wide accesses need some turns anyway.
void countBankConflicts(Context &context, Access access, const Pointers &pointers, Mask lanes) {
  if (access.kind == Access::Atomic)
    return;
  const Address unit = std::max<Address>(access.size, kBankSize);
  const int shift = std::countr_zero(unit);
  const Address banks = kBanks * kBankSize / unit;
  const Address base = addressOf(context.block.shared.data());
  std::array<PerLane<std::uint32_t>, kBanks> wanted;
  std::array<std::uint8_t, kBanks> counts{};
  Address distinct = 0;
  Address turns = 0;
  for (const unsigned lane : LanesOf{lanes}) {
    const auto word = static_cast<std::uint32_t>((addressOf(pointers[lane]) - base) >> shift);
    const Address bank = word & (banks - 1);
    const auto end = wanted[bank].begin() + counts[bank];
    if (std::find(wanted[bank].begin(), end, word) != end)
      continue;
    *end = word;
    ++distinct;
    turns = std::max<Address>(turns, ++counts[bank]);
  }
  context.block.cost.bankConflicts += turns - (distinct + banks - 1) / banks;
}

/// The usual case: all lanes make aligned accesses within the range of the first.
template <class Word>
bool locateTogether(Context &context, Access access, const Register &base, Word offset, Mask lanes,
                    Pointers &pointers) {
  const unsigned leader = firstLane(lanes);
  const Range range = rangeAround(context, access.space, base.get<Word>(leader) + offset, leader);
  if (range.size < access.size)
    return false;
  const auto first = static_cast<Word>(range.begin);
  const auto last = static_cast<Word>(range.size - access.size);
  Word addressBits = 0;
  // The top bit is set if a position is below zero or above `last`.
  Word rangeBits = 0;
  forEachLane(lanes, [&](unsigned lane) {
    const Word address = base.get<Word>(lane) + offset;
    const Word position = address - first;
    addressBits |= address;
    rangeBits |= position | (last - position);
    pointers[lane] = bytesAt(addressOf(range.bytes) + position);
  });
  return (addressBits & (access.size - 1)) == 0 && std::countl_zero(rangeBits) != 0;
}

} // namespace

std::byte *locate(Context &context, Access access, Address address, unsigned lane) {
  const Space space = access.space == Space::Generic ? spaceOf(address) : access.space;
  if (space != Space::Global && space != Space::Const)
    address = static_cast<std::uint32_t>(address);
  if (space == Space::Param && access.kind != Access::Read)
    fail(context, access, address, lane, Fault::Kind::IllegalAddress, "changes a kernel parameter");
  const Range range = rangeAround(context, space, address, lane);
  if (!Allocation{range.begin, range.size}.holds(address, access.size))
    fail(context, access, address, lane, Fault::Kind::IllegalAddress, outside(space, range));
  if ((address & (access.size - 1)) != 0)
    fail(context, access, address, lane, Fault::Kind::MisalignedAddress, "is misaligned");
  return range.bytes + (address - range.begin);
}

void locate(Context &context, Access access, const Register &base, std::uint64_t offset, Mask lanes,
            Pointers &pointers) {
  if (access.space == Space::Shared) {
    if (!locateTogether<std::uint32_t>(context, access, base, offset, lanes, pointers))
      for (const unsigned lane : LanesOf{lanes})
        pointers[lane] = locate(context, access, base.get<std::uint32_t>(lane) + offset, lane);
    countBankConflicts(context, access, pointers, lanes);
    return;
  }
  Mask global = lanes;
  Mask shared = 0;
  if (access.space == Space::Local ||
      !locateTogether<Address>(context, access, base, offset, lanes, pointers)) {
    for (const unsigned lane : LanesOf{lanes}) {
      const Address address = base.get<Address>(lane) + offset;
      pointers[lane] = locate(context, access, address, lane);
      if (spaceOf(address) != Space::Global)
        global &= ~kLaneBit[lane];
      if (spaceOf(address) == Space::Shared)
        shared |= kLaneBit[lane];
    }
  }
  if (shared)
    countBankConflicts(context, access, pointers, shared);
  if (access.space != Space::Local && access.space != Space::Const)
    count(context, access, pointers, global);
}

} // namespace cuopt::cpu
