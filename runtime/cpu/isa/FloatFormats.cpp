#include "runtime/cpu/isa/FloatFormats.h"

#include <algorithm>
#include <cfenv>

namespace cuopt::cpu {
namespace {

constexpr U16 kHalfSign = 0x8000;
constexpr U16 kHalfNan = 0x7fff;

void runRounded(Context &context, const Instruction &instruction, Mask lanes) {
  static constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kModes[static_cast<std::size_t>(instruction.rounding)]);
  instruction.inner(context, instruction, lanes);
  std::fesetround(FE_TONEAREST);
}

} // namespace

float HalfFormat::decode(U16 bits) const {
  const U32 magnitude = bits & kHalfNan;
  const U32 widened = magnitude << (23 - fractionBits);
  const bool isFinite = std::cmp_less_equal(magnitude >> fractionBits, 2 * bias);
  // Scaling corrects the bias of the exponent, for subnormal numbers too.
  const auto scale = std::bit_cast<float>((254 - bias) << 23);
  const float value =
      isFinite ? std::bit_cast<float>(widened) * scale : std::bit_cast<float>(widened | 0x7f800000);
  return bits & kHalfSign ? -value : value;
}

U16 HalfFormat::encode(double value, Rounding rounding) const {
  if (std::isnan(value))
    return kHalfNan;
  const U64 sign = std::signbit(value) ? kHalfSign : 0;
  const U64 infinity = static_cast<U64>(2 * bias + 1) << fractionBits;
  if (std::isinf(value) || value == 0)
    return sign | (value == 0 ? 0 : infinity);

  const auto bits = std::bit_cast<U64>(std::abs(value));
  const int exponent = static_cast<int>(bits >> 52) - 1023;
  const int keptExponent = std::max(exponent, 1 - bias);
  const int dropped = std::min(52 - fractionBits + keptExponent - exponent, 63);
  const U64 significand = (bits & ((U64{1} << 52) - 1)) | U64{1} << 52;
  const U64 half = U64{1} << (dropped - 1);
  const U64 rest = significand & (2 * half - 1);
  U64 result =
      (static_cast<U64>(keptExponent + bias - 1) << fractionBits) + (significand >> dropped);

  const bool awayFromZero = rounding == (sign ? Rounding::Down : Rounding::Up);
  if (rounding == Rounding::Nearest ? rest + (result & 1) > half : awayFromZero && rest != 0)
    ++result;
  const bool mayOverflow = rounding == Rounding::Nearest || awayFromZero;
  return sign | std::min(result, mayOverflow ? infinity : infinity - 1);
}

std::optional<Rounding> takeRounding(Decoder &decoder, std::string_view suffix) {
  static constexpr std::array kNames{"rn", "rz", "rm", "rp"};
  for (std::size_t index = 0; index < kNames.size(); ++index)
    if (decoder.take(std::string(kNames[index]).append(suffix)))
      return static_cast<Rounding>(index);
  return std::nullopt;
}

void setRounding(Instruction &instruction, Rounding rounding) {
  if (rounding == Rounding::Nearest)
    return;
  instruction.rounding = rounding;
  instruction.inner = std::exchange(instruction.run, runRounded);
}

Slot readFloat(Decoder &decoder, std::size_t index, Type type, unsigned element, bool flushes) {
  Slot value = decoder.read(index, type);
  if (element == 1)
    value = decoder.compute(lanewise([](U32 a) { return a >> 16; }), {value});
  if (flushes)
    value = decoder.compute(flushing(type), {value});
  if (!type.isHalf())
    return value;
  return decoder.compute(type.kind == Type::Float ? lanewise([](U16 a) { return kHalf.decode(a); })
                                                  : lanewise([](U32 a) { return a << 16; }),
                         {value});
}

Slot roundToHalf(Decoder &decoder, Slot value, Type from, Type to, Rounding rounding) {
  const Handler handler = forFloat(from, [&]<class T>(T) {
    return to.kind == Type::Float
               ? perLane([](T a, Rounding mode) { return kHalf.encode(a, mode); })
               : perLane([](T a, Rounding mode) { return kBrainHalf.encode(a, mode); });
  });
  return decoder.compute(handler, {value, decoder.constant(static_cast<U64>(rounding))});
}

Handler flushing(Type type) {
  if (type.kind == Type::BrainFloat)
    return lanewise([](U32 a) { return a & 0x7f80 ? a : a & kHalfSign; });
  if (type.isHalf())
    return lanewise([](U32 a) { return a & 0x7c00 ? a : a & kHalfSign; });
  return forFloat(type, []<class T>(T) { return lanewise([](T a) { return flushed(a); }); });
}

Handler saturating(Type type) {
  return forFloat(
      type, []<class T>(T) { return lanewise([](T a) { return a > 0 ? std::min(a, T{1}) : 0; }); });
}

Handler rectifying() {
  return lanewise([](float a) { return a <= 0 ? 0 : a; });
}

Handler packingHalves() {
  return lanewise([](U32 low, U32 high) { return (low & 0xffff) | high << 16; });
}

} // namespace cuopt::cpu
