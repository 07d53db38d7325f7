// What the floating-point families share: the half formats, and the modifiers that are carried
// out as separate instructions, so that an operation needs only one handler for each type.
#pragma once

#include "runtime/cpu/isa/Families.h"

#include <cmath>
#include <limits>

namespace cuopt::cpu {

/// A binary floating-point format of 16 bits.
struct HalfFormat {
  int fractionBits;
  int bias;

  float decode(U16 bits) const;
  U16 encode(double value, Rounding rounding = Rounding::Nearest) const;
};

inline constexpr HalfFormat kHalf{10, 15};
inline constexpr HalfFormat kBrainHalf{7, 127};

/// A GPU has one NaN of 32 bits, while the host's depends on the order of the operands.
inline float canonical(float a) { return std::isnan(a) ? std::bit_cast<float>(0x7fffffff) : a; }
inline double canonical(double a) { return a; }

template <class T> T flushed(T a) {
  return std::abs(a) < std::numeric_limits<T>::min() ? std::copysign(T{0}, a) : a;
}

/// Takes .rn, .rz, .rm or .rp, or with the suffix "i" their forms that round to an integer.
std::optional<Rounding> takeRounding(Decoder &decoder, std::string_view suffix = "");
/// Makes an instruction that computes with the host's arithmetic round as given.
void setRounding(Instruction &instruction, Rounding rounding);

/// Reads one element of an operand as a float, or as a double if that is its type.
Slot readFloat(Decoder &decoder, std::size_t index, Type type, unsigned element, bool flushes);
/// Rounds a float or a double to one element of a half type.
Slot roundToHalf(Decoder &decoder, Slot value, Type from, Type to, Rounding rounding);
/// Each handles one element of `type`. The last two see a half as a float.
Handler flushing(Type type);
Handler saturating(Type type);
Handler rectifying();
/// Joins two halves, the low one first.
Handler packingHalves();

} // namespace cuopt::cpu
