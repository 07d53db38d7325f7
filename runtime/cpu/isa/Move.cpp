// Moves, selections, changes of address space, and the special registers.
#include "runtime/cpu/isa/Families.h"

namespace cuopt::cpu {
namespace {

void movePredicate(Context &context, const Instruction &instruction, Mask lanes) {
  context[instruction.out[0]].setMask(context[instruction.in[0]].mask(), lanes);
}

Handler move(Type type) {
  if (type == kPredicate)
    return movePredicate;
  return forBits(type, []<class T>(T) { return lanewise([](T a) { return a; }); });
}

Handler select(Type type) {
  return forBits(type,
                 []<class T>(T) { return lanewise([](T a, T b, bool c) { return c ? a : b; }); });
}

Type partOf(Type whole, std::size_t parts) {
  return {Type::Bits, static_cast<U8>(std::size_t{whole.bytes()} * 8 / parts)};
}

void pack(Decoder &decoder, Type type) {
  const std::span<const Operand> parts = decoder.partsOf(1);
  const Type part = partOf(type, parts.size());
  const Handler append = forBits(type, []<class T>(T) {
    return lanewise([](T high, U32 low, U32 bits) {
      const U64 scale = U64{1} << (bits & 63);
      return static_cast<T>(high * scale | (low & (scale - 1)));
    });
  });
  Slot packed = decoder.constant(0, type);
  for (std::size_t index = parts.size(); index-- > 0;) {
    const Slot low = decoder.read(parts[index], part);
    const Slot out = index == 0 ? decoder.write(0, type) : decoder.temporary();
    packed = decoder.emit(append, out, {packed, low, decoder.constant(part.bits)}).out[0];
  }
}

void unpack(Decoder &decoder, Type type) {
  const std::span<const Operand> parts = decoder.partsOf(0);
  const Type part = partOf(type, parts.size());
  const Handler extract = forBits(type, []<class T>(T) {
    return lanewise([](T a, U32 shift) { return static_cast<U32>(U64{a} >> (shift & 63)); });
  });
  const Slot packed = decoder.read(1, type);
  for (std::size_t index = 0; index < parts.size(); ++index)
    decoder.emit(extract, decoder.write(parts[index], part),
                 {packed, decoder.constant(index * part.bits)});
}

Address windowFor(Space space) {
  return space == Space::Shared ? kSharedWindow : space == Space::Local ? kLocalWindow : 0;
}

void convertAddress(Decoder &decoder) {
  const bool fromGeneric = decoder.take("to");
  const Address window = windowFor(decoder.takeSpace());
  const Type type = decoder.takeType();
  if (!type.isWide())
    decoder.refuse();
  const Handler toSpace = lanewise([](U64 a, U64 base) { return a - base; });
  // Within a window only the low 32 bits of an address count.
  const Handler toGeneric = lanewise([](U64 a, U64 base) { return base + static_cast<U32>(a); });
  decoder.emit(fromGeneric || window == 0 ? toSpace : toGeneric, decoder.write(0, type),
               {decoder.read(1, type), decoder.constant(window, type)});
}

void testSpace(Decoder &decoder) {
  const Space space = decoder.takeSpace();
  if (windowFor(space) == 0 && space != Space::Global)
    decoder.refuse();
  const Handler inWindow = lanewise([](U64 a, U64 window) { return windowOf(a) == window; });
  const Handler isGlobal =
      lanewise([](U64 a) { return windowOf(a) != kSharedWindow && windowOf(a) != kLocalWindow; });
  decoder.emit(space == Space::Global ? isGlobal : inWindow, decoder.write(0, kPredicate),
               {decoder.read(1, kU64), decoder.constant(windowFor(space), kU64)});
}

template <class Read> void readLanes(Context &context, const Instruction &instruction, Mask lanes) {
  Register result;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    result.set(lane, static_cast<U32>(Read{}(context, instruction.immediate, lane)));
  context[instruction.out[0]].assign<U32>(result, lanes);
}

template <class Read> Handler special(Read) { return readLanes<Read>; }

void readClock(Context &context, const Instruction &instruction, Mask lanes) {
  constexpr U64 kTicksPerReading = 1000;
  Register result;
  result.fill(context.block.clock += kTicksPerReading);
  context[instruction.out[0]].assign<U64>(result, lanes);
}

void readActiveMask(Context &context, const Instruction &instruction, Mask lanes) {
  Register result;
  result.fill(lanes);
  context[instruction.out[0]].assign<Mask>(result, lanes);
}

Handler specialRegister(std::string_view name) {
  using State = const Context &;
  if (name == "%tid")
    return special([](State c, U64 axis, U32 lane) { return c.threadIndex[axis].get<U32>(lane); });
  if (name == "%ntid")
    return special([](State c, U64 axis, U32) { return c.block.launch.block[axis]; });
  if (name == "%ctaid")
    return special([](State c, U64 axis, U32) { return c.block.index[axis]; });
  if (name == "%nctaid")
    return special([](State c, U64 axis, U32) { return c.block.launch.grid[axis]; });
  if (name == "%laneid")
    return special([](State, U64, U32 lane) { return lane; });
  if (name == "%warpid")
    return special([](State c, U64, U32) { return c.warp; });
  if (name == "%lanemask_eq")
    return special([](State, U64, U32 lane) { return kLaneBit[lane]; });
  if (name == "%lanemask_lt")
    return special([](State, U64, U32 lane) { return kLaneBit[lane] - 1; });
  if (name == "%lanemask_le")
    return special([](State, U64, U32 lane) { return kLaneBit[lane] * 2 - 1; });
  if (name == "%lanemask_gt")
    return special([](State, U64, U32 lane) { return ~(kLaneBit[lane] * 2 - 1); });
  if (name == "%lanemask_ge")
    return special([](State, U64, U32 lane) { return ~(kLaneBit[lane] - 1); });
  if (name == "%dynamic_smem_size")
    return special([](State c, U64, U32) { return c.block.launch.dynamicShared; });
  if (name == "%total_smem_size")
    return special([](State c, U64, U32) { return c.block.shared.size(); });
  return nullptr;
}

} // namespace

std::optional<Slot> readSpecialRegister(Decoder &decoder, std::string_view name, Type type) {
  if (name == "WARP_SZ")
    return decoder.constant(kWarpSize, type);
  if (name == "%smid" || name == kReservedSharedRegister)
    return decoder.constant(0, type);
  if (name == "%nwarpid")
    return decoder.constant(64, type);
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer") {
    const Slot clock = decoder.compute(readClock, {});
    const Handler low = lanewise([](U64 a) { return static_cast<U32>(a); });
    return type.isWide() ? clock : decoder.compute(low, {clock});
  }
  const bool hasAxis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  const Handler handler = specialRegister(name.substr(0, name.size() - (hasAxis ? 2 : 0)));
  if (!handler || type.isWide())
    return std::nullopt;
  const Slot slot = decoder.temporary();
  decoder.emit(handler, slot, {}).immediate = hasAxis ? name.back() - 'x' : 0;
  return slot;
}

bool decodeMove(Decoder &decoder) {
  const std::string_view opcode = decoder.opcode();
  if (opcode == "mov") {
    const Type type = decoder.takeType();
    if (decoder.partsOf(0).size() > 1)
      unpack(decoder, type);
    else if (decoder.partsOf(1).size() > 1)
      pack(decoder, type);
    else
      decoder.emit(move(type), decoder.write(0, type), {decoder.read(1, type)});
  } else if (opcode == "selp") {
    const Type type = decoder.takeType();
    decoder.emit(select(type), decoder.write(0, type),
                 {decoder.read(1, type), decoder.read(2, type), decoder.read(3, kPredicate)});
  } else if (opcode == "slct") {
    const Type type = decoder.takeType();
    const Type tested = decoder.takeType();
    const Handler test = tested.isFloat() ? lanewise([](float c) { return c >= 0; })
                                          : lanewise([](S32 c) { return c >= 0; });
    decoder.emit(select(type), decoder.write(0, type),
                 {decoder.read(1, type), decoder.read(2, type),
                  decoder.compute(test, {decoder.read(3, tested)})});
  } else if (opcode == "cvta") {
    convertAddress(decoder);
  } else if (opcode == "isspacep") {
    testSpace(decoder);
  } else if (opcode == "activemask") {
    decoder.emit(readActiveMask, decoder.write(0, decoder.takeType()), {});
  } else {
    return false;
  }
  return true;
}

} // namespace cuopt::cpu
