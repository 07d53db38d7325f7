// Logic, shifts and bit fields.
#include "runtime/cpu/isa/Families.h"

#include <algorithm>
#include <functional>

namespace cuopt::cpu {
namespace {

template <class T> constexpr U32 kBits = sizeof(T) * 8;

template <class T> T lowBits(U32 count) { return count < kBits<T> ? (T{1} << count) - 1 : ~T{0}; }

template <class T> T shiftLeft(T a, U32 count) { return count < kBits<T> ? a << count : 0; }

template <class T> T shiftRight(T a, U32 count) {
  if constexpr (std::is_signed_v<T>)
    return a >> std::min(count, kBits<T> - 1);
  else
    return count < kBits<T> ? a >> count : 0;
}

template <class T> T extractField(T a, U32 position, U32 length) {
  using Bits = std::make_unsigned_t<T>;
  length &= 0xff;
  const Bits mask = lowBits<Bits>(length);
  const Bits field = shiftRight(a, position & 0xff) & mask;
  const bool negative = std::is_signed_v<T> && (field & (mask ^ mask >> 1)) != 0;
  return static_cast<T>(negative ? field | ~mask : field);
}

template <class T> T insertField(T field, T base, U32 position, U32 length) {
  const T mask = shiftLeft(lowBits<T>(length & 0xff), position & 0xff);
  return (base & ~mask) | (shiftLeft(field, position & 0xff) & mask);
}

template <class T> T reverseBits(T a) {
  T result = 0;
  for (U32 bit = 0; bit < kBits<T>; ++bit)
    result = result << 1 | (a >> bit & 1);
  return result;
}

template <class T> U32 findLeadingBit(T a, U32 asShiftAmount) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(std::cmp_less(a, 0) ? ~a : a);
  if (bits == 0)
    return ~0U;
  const U32 zeros = std::countl_zero(bits);
  return asShiftAmount ? zeros : kBits<T> - 1 - zeros;
}

U32 findNthSet(U32 mask, U32 base, S32 offset) {
  if (offset == 0)
    return base < 32 && (mask >> base & 1) ? base : ~0U;
  const S32 step = offset > 0 ? 1 : -1;
  for (U32 bit = base; bit < 32; bit += step) {
    offset -= mask >> bit & 1 ? step : 0;
    if (offset == 0)
      return bit;
  }
  return ~0U;
}

U32 permuteBytes(U32 low, U32 high, U32 selectors) {
  const U64 bytes = U64{high} << 32 | low;
  U32 result = 0;
  for (U32 index = 0; index < 4; ++index, selectors >>= 4) {
    const U32 byte = bytes >> (selectors & 7) * 8 & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << index * 8;
  }
  return result;
}

U32 lookUp(U32 a, U32 b, U32 c, U32 table) {
  U32 result = 0;
  for (U32 row = 0; row < 8; ++row)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

template <class Combine>
void onMasks(Context &context, const Instruction &instruction, Mask lanes) {
  context[instruction.out[0]].setMask(
      Combine{}(context[instruction.in[0]].mask(), context[instruction.in[1]].mask()), lanes);
}

template <class Combine> Handler logic(Type type) {
  if (type == kPredicate)
    return onMasks<Combine>;
  return forBits(type,
                 []<class T>(T) { return lanewise([](T a, T b) { return Combine{}(a, b); }); });
}

/// A handler with the types of its result and of its operands.
struct Form {
  Handler handler = nullptr;
  Type result;
  std::vector<Type> operands;
  /// Follows the operands.
  U64 extra = 0;
};

Form funnelShift(Decoder &decoder) {
  const Handler left = lanewise([](U32 a, U32 b, U32 count, U32 clamps) {
    return static_cast<U32>((U64{b} << 32 | a) << (clamps ? std::min(count, 32U) : count & 31) >>
                            32);
  });
  const Handler right = lanewise([](U32 a, U32 b, U32 count, U32 clamps) {
    return static_cast<U32>((U64{b} << 32 | a) >> (clamps ? std::min(count, 32U) : count & 31));
  });
  return {decoder.takeAny({"l", "r"}) == "l" ? left : right,
          kU32,
          {kU32, kU32, kU32},
          decoder.takeAny({"clamp", "wrap"}) == "clamp"};
}

template <class T> Form formIgnoringSign(std::string_view opcode, Type type) {
  if (opcode == "shl")
    return {lanewise([](T a, U32 b) { return shiftLeft(a, b); }), type, {type, kU32}};
  if (opcode == "cnot")
    return {perLane([](T a) { return T{a == 0}; }), type, {type}};
  if (opcode == "popc")
    return {perLane([](T a) { return std::popcount(a); }), kU32, {type}};
  if (opcode == "clz")
    return {perLane([](T a) { return std::countl_zero(a); }), kU32, {type}};
  if (opcode == "brev")
    return {perLane([](T a) { return reverseBits(a); }), type, {type}};
  if (opcode == "bfi")
    return {perLane([](T a, T b, U32 c, U32 d) { return insertField(a, b, c, d); }),
            type,
            {type, type, kU32, kU32}};
  return {};
}

Form formOf(Decoder &decoder, Type type) {
  const std::string_view opcode = decoder.opcode();
  if (opcode == "and")
    return {logic<std::bit_and<>>(type), type, {type, type}};
  if (opcode == "or")
    return {logic<std::bit_or<>>(type), type, {type, type}};
  if (opcode == "xor")
    return {logic<std::bit_xor<>>(type), type, {type, type}};
  if (opcode == "not")
    return {logic<std::bit_xor<>>(type), type, {type}, ~U64{0}};
  if (opcode == "shf")
    return funnelShift(decoder);
  if (opcode == "shr") {
    const auto choose = []<class T>(T) {
      return lanewise([](T a, U32 b) { return shiftRight(a, b); });
    };
    return {forInteger(type, choose), type, {type, kU32}};
  }
  if (opcode == "bfe") {
    const auto choose = []<class T>(T) {
      return perLane([](T a, U32 b, U32 c) { return extractField(a, b, c); });
    };
    return {forInteger(type, choose), type, {type, kU32, kU32}};
  }
  if (opcode == "bfind") {
    const auto choose = []<class T>(T) {
      return perLane([](T a, U32 b) { return findLeadingBit(a, b); });
    };
    return {forInteger(type, choose), kU32, {type}, decoder.take("shiftamt")};
  }
  if (opcode == "prmt")
    return {perLane([](U32 a, U32 b, U32 c) { return permuteBytes(a, b, c); }),
            type,
            {type, type, type}};
  if (opcode == "fns")
    return {
        perLane([](U32 a, U32 b, S32 c) { return findNthSet(a, b, c); }), type, {type, type, type}};
  if (opcode == "lop3")
    return {perLane([](U32 a, U32 b, U32 c, U32 d) { return lookUp(a, b, c, d); }),
            type,
            {type, type, type, type}};
  if (opcode == "bmsk") {
    const Handler handler = perLane([](U32 position, U32 length, U32 kept) {
      return shiftLeft(lowBits<U32>(length & kept), position & kept);
    });
    return {handler, type, {type, type}, decoder.takeAny({"clamp", "wrap"}) == "wrap" ? 31 : ~0U};
  }
  return type.isWide() ? formIgnoringSign<U64>(opcode, type) : formIgnoringSign<U32>(opcode, type);
}

} // namespace

bool decodeBits(Decoder &decoder) {
  const std::optional<Type> type = decoder.lastType();
  const Form form = type ? formOf(decoder, *type) : Form{};
  if (!form.handler)
    return false;
  decoder.takeType();
  std::array<Slot, 5> in{};
  for (std::size_t index = 0; index < form.operands.size(); ++index)
    in[index] = decoder.readExtended(index + 1, form.operands[index]);
  in[form.operands.size()] = decoder.constant(form.extra, form.result);
  decoder.emit(form.handler, decoder.write(0, form.result), {}).in = in;
  return true;
}

} // namespace cuopt::cpu
