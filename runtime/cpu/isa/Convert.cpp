// cvt.
#include "runtime/cpu/isa/FloatFormats.h"

#include <algorithm>

namespace cuopt::cpu {
namespace {

/// Like forInteger, but with the narrow types too.
template <class Choose> Handler forExactInteger(Type type, Choose choose) {
  if (type.bits == 8)
    return type.isSigned() ? choose(S8{}) : choose(U8{});
  if (type.bits == 16)
    return type.isSigned() ? choose(S16{}) : choose(U16{});
  return forInteger(type, choose);
}

template <class To, class From> To clampInteger(From a) {
  using Limits = std::numeric_limits<To>;
  if (std::cmp_less(a, Limits::min()))
    return Limits::min();
  return std::cmp_greater(a, Limits::max()) ? Limits::max() : static_cast<To>(a);
}

template <class To, class From> To truncateFloat(From a) {
  using Limits = std::numeric_limits<To>;
  // As the PTX manual has it, NaN gives zero only where neither type has 64 bits.
  if (std::isnan(a))
    return sizeof(To) == 8 || sizeof(From) == 8 ? static_cast<To>(U64{1} << (sizeof(To) * 8 - 1))
                                                : 0;
  if (a <= static_cast<From>(Limits::min()))
    return Limits::min();
  return a >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(a);
}

template <class T> Handler roundingToInteger(Rounding rounding) {
  switch (rounding) {
  case Rounding::Nearest:
    return perLane([](T a) { return std::rint(a); });
  case Rounding::Zero:
    return perLane([](T a) { return std::trunc(a); });
  case Rounding::Down:
    return perLane([](T a) { return std::floor(a); });
  default:
    return perLane([](T a) { return std::ceil(a); });
  }
}

class Conversion {
public:
  explicit Conversion(Decoder &decoder)
      : decoder_(decoder), to_(decoder.takeType()), from_(decoder.takeType()),
        rounding_(takeRounding(decoder).value_or(Rounding::Nearest)),
        integerRounding_(takeRounding(decoder, "i")), flushes_(decoder.take("ftz")),
        saturates_(decoder.take("sat")), rectifies_(to_.isHalf() && decoder.take("relu")) {}

  void emit() {
    const Slot out = decoder_.write(0, to_);
    if (to_.elements == 2)
      decoder_.emit(packingHalves(), out, {toHalf(2), toHalf(1)});
    else if (to_.isHalf())
      decoder_.emit(packingHalves(), out, {toHalf(1), kTrueSlot});
    else if (to_.isFloat())
      toFloat(out, 1, to_);
    else if (from_.isFloat())
      floatToInteger(out);
    else
      integerToInteger(out);
  }

private:
  Slot source(std::size_t index) {
    if (!from_.isFloat())
      return decoder_.readExtended(index, from_);
    const Slot value = readFloat(decoder_, index, from_, 0, flushes_ && from_ == kF32);
    // The conversion to an integer type truncates by itself.
    if (!integerRounding_ || (integerRounding_ == Rounding::Zero && !to_.isFloat()))
      return value;
    const auto choose = [&]<class T>(T) { return roundingToInteger<T>(*integerRounding_); };
    return decoder_.compute(forFloat(from_, choose), {value});
  }

  void integerToInteger(Slot out) {
    const Handler handler = forExactInteger(to_, [&]<class To>(To) {
      return forInteger(from_, [&]<class From>(From) {
        return saturates_ ? perLane([](From a) { return clampInteger<To>(a); })
                          : lanewise([](From a) { return static_cast<To>(a); });
      });
    });
    decoder_.emit(handler, out, {source(1)});
  }

  void floatToInteger(Slot out) {
    const Handler handler = forExactInteger(to_, [&]<class To>(To) {
      return forFloat(from_, []<class From>(From) {
        return perLane([](From a) { return truncateFloat<To>(a); });
      });
    });
    decoder_.emit(handler, out, {source(1)});
  }

  void toFloat(Slot out, std::size_t index, Type type) {
    const Handler handler = forFloat(type, [&]<class To>(To) {
      const auto choose = []<class From>(From) {
        return lanewise([](From a) { return canonical(static_cast<To>(a)); });
      };
      return from_.isFloat() ? forFloat(from_, choose) : forInteger(from_, choose);
    });
    setRounding(decoder_.emit(handler, out, {source(index)}), rounding_);
    // The host converts an unsigned zero by a subtraction, which rounds down to -0.
    if (from_.kind == Type::Unsigned && rounding_ == Rounding::Down)
      decoder_.emit(
          forFloat(type, []<class T>(T) { return lanewise([](T a) { return std::abs(a); }); }), out,
          {out});
    if (flushes_ && type == kF32)
      decoder_.emit(flushing(type), out, {out});
    if (saturates_)
      decoder_.emit(saturating(type), out, {out});
  }

  Slot toHalf(std::size_t index) {
    const Type exact = from_.isFloat() && !from_.isWide() ? kF32 : kF64;
    const Slot value = decoder_.temporary();
    toFloat(value, index, exact);
    if (rectifies_)
      decoder_.emit(rectifying(), value, {value});
    return roundToHalf(decoder_, value, exact, to_, rounding_);
  }

  Decoder &decoder_;
  Type to_;
  Type from_;
  Rounding rounding_;
  std::optional<Rounding> integerRounding_;
  bool flushes_;
  bool saturates_;
  bool rectifies_;
};

} // namespace

bool decodeConvert(Decoder &decoder) {
  if (decoder.opcode() != "cvt")
    return false;
  Conversion(decoder).emit();
  return true;
}

} // namespace cuopt::cpu
