// Integer arithmetic. Sixteen-bit operations compute in 32 bits.
#include "runtime/cpu/isa/Families.h"

#include <algorithm>
#include <limits>

namespace cuopt::cpu {
namespace {

template <class T> using Unsigned = std::make_unsigned_t<T>;

template <class T> T negate(T a) { return static_cast<T>(-static_cast<Unsigned<T>>(a)); }

template <class T> T highProduct(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  return static_cast<T>(Wide{a} * b >> sizeof(T) * 8);
}

// PTX leaves division by zero to the machine; GPUs give all ones.
template <class T> T quotient(T a, T b) {
  if (b == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? negate(a) : a / b;
}

template <class T> T remainder(T a, T b) {
  if (b == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
}

S32 saturate(S64 value) {
  using Limits = std::numeric_limits<S32>;
  return static_cast<S32>(std::clamp<S64>(value, Limits::min(), Limits::max()));
}

Handler add(Type type) {
  return forBits(type, []<class T>(T) { return lanewise([](T a, T b) { return a + b; }); });
}

Handler subtract(Type type) {
  return forBits(type, []<class T>(T) { return lanewise([](T a, T b) { return a - b; }); });
}

/// Adds or subtracts in[0] and in[1] with the carry in[2]; out[1] receives the new carry.
template <class T, bool kSubtracts>
void withCarry(Context &context, const Instruction &instruction, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    const __uint128_t a = context[instruction.in[0]].get<T>(lane);
    const __uint128_t b = context[instruction.in[1]].get<T>(lane);
    const auto carry = context[instruction.in[2]].get<U32>(lane);
    const __uint128_t result = kSubtracts ? a - b - carry : a + b + carry;
    context[instruction.out[0]].set(lane, static_cast<T>(result));
    context[instruction.out[1]].set(lane, static_cast<U32>(result >> sizeof(T) * 8) & 1U);
  }
}

/// The last step of add, sub and mad, and of their forms that read or write the carry.
void emitSum(Decoder &decoder, Type type, Slot a, Slot b) {
  const bool subtracts = decoder.opcode().starts_with("sub");
  const bool readsCarry = decoder.opcode().ends_with('c');
  const bool writesCarry = decoder.take("cc");
  const Slot out = decoder.write(0, type);
  if (readsCarry || writesCarry) {
    const Handler handler = forBits(type, [&]<class T>(T) -> Handler {
      return subtracts ? withCarry<T, true> : withCarry<T, false>;
    });
    const Slot carryIn = readsCarry ? decoder.carry() : decoder.constant(0);
    const Slot carryOut = writesCarry ? decoder.carry() : kSinkSlot;
    decoder.emit(handler, out, {a, b, carryIn}).out[1] = carryOut;
  } else if (type == kS32 && decoder.take("sat")) {
    decoder.emit(subtracts ? lanewise([](S32 x, S32 y) { return saturate(S64{x} - y); })
                           : lanewise([](S32 x, S32 y) { return saturate(S64{x} + y); }),
                 out, {a, b});
  } else {
    decoder.emit(subtracts ? subtract(type) : add(type), out, {a, b});
  }
}

template <class T> S64 product24(T a, T b) {
  const auto low24 = [](T x) { return static_cast<T>(static_cast<U32>(x) << 8) >> 8; };
  return S64{low24(a)} * low24(b);
}

Handler multiply24(Type type, std::string_view part) {
  const auto choose = [&]<class T>(T) {
    return part == "hi" ? perLane([](T a, T b) { return static_cast<U32>(product24(a, b) >> 16); })
                        : perLane([](T a, T b) { return static_cast<U32>(product24(a, b)); });
  };
  return type.isSigned() ? choose(S32{}) : choose(U32{});
}

Handler multiply(Type type, std::string_view part) {
  if (part == "hi" && type.bits == 16)
    return lanewise([](U32 a, U32 b) { return a * b >> 16; });
  if (part == "hi")
    return forInteger(
        type, []<class T>(T) { return perLane([](T a, T b) { return highProduct(a, b); }); });
  if (part == "wide" && type.bits == 32)
    return type.isSigned() ? lanewise([](S32 a, S32 b) { return S64{a} * b; })
                           : lanewise([](U32 a, U32 b) { return U64{a} * b; });
  return forBits(type, []<class T>(T) { return lanewise([](T a, T b) { return a * b; }); });
}

void decodeProduct(Decoder &decoder) {
  const Type type = decoder.takeType();
  const std::string_view part = decoder.takeAny({"lo", "hi", "wide"});
  const Type result{type.kind, static_cast<U8>(part == "wide" ? type.bits * 2 : type.bits)};
  const Handler handler =
      decoder.opcode().ends_with("24") ? multiply24(type, part) : multiply(type, part);
  const Slot a = decoder.readExtended(1, type);
  const Slot b = decoder.readExtended(2, type);
  if (decoder.opcode().starts_with("mul"))
    decoder.emit(handler, decoder.write(0, result), {a, b});
  else
    emitSum(decoder, result, decoder.compute(handler, {a, b}), decoder.read(3, result));
}

/// Element `index` of a word that packs elements of `bits` bits.
U32 elementOf(U32 word, U32 index, U32 bits, bool isSigned) {
  const U32 atTop = word << (32 - bits * (index + 1));
  return isSigned ? static_cast<U32>(static_cast<S32>(atTop) >> (32 - bits)) : atTop >> (32 - bits);
}

void decodeDotProduct(Decoder &decoder) {
  const Type first = decoder.takeType();
  const Type second = decoder.takeType();
  const U32 terms = decoder.opcode() == "dp4a" ? 4 : 2;
  Slot b = decoder.read(2, second);
  if (decoder.takeAny({"lo", "hi"}) == "hi")
    b = decoder.compute(lanewise([](U32 x) { return x >> 16; }), {b});
  const Handler handler = perLane([](U32 x, U32 y, U32 sum, U32 count, U32 signs) {
    for (U32 index = 0; index < count; ++index)
      sum += elementOf(x, index, 32 / count, signs & 1) * elementOf(y, index, 8, signs & 2);
    return sum;
  });
  const U32 signs = (first.isSigned() ? 1 : 0) | (second.isSigned() ? 2 : 0);
  decoder.emit(handler, decoder.write(0, kU32),
               {decoder.read(1, first), b, decoder.read(3, kU32), decoder.constant(terms),
                decoder.constant(signs)});
}

/// The operations that read all of their operands in the type of the statement.
template <class T> Handler plainOperation(std::string_view opcode) {
  if (opcode == "min")
    return lanewise([](T a, T b) { return std::min(a, b); });
  if (opcode == "max")
    return lanewise([](T a, T b) { return std::max(a, b); });
  if (opcode == "div")
    return perLane([](T a, T b) { return quotient(a, b); });
  if (opcode == "rem")
    return perLane([](T a, T b) { return remainder(a, b); });
  if (opcode == "sad")
    return perLane([](T a, T b, Unsigned<T> c) { return c + std::max(a, b) - std::min(a, b); });
  if constexpr (std::is_signed_v<T>) {
    if (opcode == "neg")
      return lanewise([](T a) { return negate(a); });
    if (opcode == "abs")
      return lanewise([](T a) { return a < 0 ? negate(a) : a; });
  }
  return nullptr;
}

bool decodePlain(Decoder &decoder) {
  const Handler handler = forInteger(decoder.lastType().value_or(kU32), [&]<class T>(T) {
    return plainOperation<T>(decoder.opcode());
  });
  if (!handler)
    return false;
  const Type type = decoder.takeType();
  const auto input = [&](std::size_t index) {
    return index < decoder.operandCount() ? decoder.readExtended(index, type) : kTrueSlot;
  };
  const Slot out = decoder.write(0, type);
  decoder.emit(handler, out, {input(1), input(2), input(3)});
  if (type == kS32 && decoder.take("relu"))
    decoder.emit(plainOperation<S32>("max"), out, {out, decoder.constant(0)});
  return true;
}

} // namespace

bool decodeInteger(Decoder &decoder) {
  const std::string_view opcode = decoder.opcode();
  if (opcode == "add" || opcode == "sub" || opcode == "addc" || opcode == "subc") {
    const Type type = decoder.takeType();
    const Slot a = decoder.read(1, type);
    emitSum(decoder, type, a, decoder.read(2, type));
  } else if (opcode == "mul" || opcode == "mad" || opcode == "madc" || opcode == "mul24" ||
             opcode == "mad24") {
    decodeProduct(decoder);
  } else if (opcode == "dp4a" || opcode == "dp2a") {
    decodeDotProduct(decoder);
  } else {
    return decodePlain(decoder);
  }
  return true;
}

} // namespace cuopt::cpu
