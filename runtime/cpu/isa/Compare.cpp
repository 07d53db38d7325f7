// setp, set and testp.
#include "runtime/cpu/isa/FloatFormats.h"

namespace cuopt::cpu {
namespace {

template <class T> Handler comparison(std::string_view name) {
  if (name == "eq")
    return lanewise([](T a, T b) { return a == b; });
  if (name == "lt" || name == "lo")
    return lanewise([](T a, T b) { return a < b; });
  if (name == "le" || name == "ls")
    return lanewise([](T a, T b) { return a <= b; });
  if (name == "gt" || name == "hi")
    return lanewise([](T a, T b) { return a > b; });
  if (name == "ge" || name == "hs")
    return lanewise([](T a, T b) { return a >= b; });
  if (name == (std::is_integral_v<T> ? "ne" : "neu"))
    return lanewise([](T a, T b) { return a != b; });
  if constexpr (std::is_floating_point_v<T>) {
    if (name == "ne")
      return lanewise([](T a, T b) { return a < b || a > b; });
    if (name == "equ")
      return lanewise([](T a, T b) { return !(a < b || a > b); });
    if (name == "ltu")
      return lanewise([](T a, T b) { return !(a >= b); });
    if (name == "leu")
      return lanewise([](T a, T b) { return !(a > b); });
    if (name == "gtu")
      return lanewise([](T a, T b) { return !(a <= b); });
    if (name == "geu")
      return lanewise([](T a, T b) { return !(a < b); });
    if (name == "num")
      return lanewise([](T a, T b) { return !std::isunordered(a, b); });
    if (name == "nan")
      return lanewise([](T a, T b) { return std::isunordered(a, b); });
  }
  return nullptr;
}

/// The comparison of a setp or set statement.
class Condition {
public:
  Condition(Decoder &decoder, Type type)
      : decoder_(decoder), type_(type), flushes_(decoder.take("ftz")),
        combination_(decoder.takeAny({"and", "or", "xor"})) {
    const std::string_view name =
        decoder.takeAny({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "equ", "neu",
                         "ltu", "leu", "gtu", "geu", "num", "nan"});
    const auto choose = [&]<class T>(T) { return comparison<T>(name); };
    compare_ = type.isFloat() ? forFloat(type, choose) : forInteger(type, choose);
  }

  Slot evaluate(Slot out, unsigned element, bool negated = false) const {
    if (combination_.empty() && !negated)
      return decoder_.emit(compare_, out, {input(1, element), input(2, element)}).out[0];
    Slot result = decoder_.compute(compare_, {input(1, element), input(2, element)});
    if (negated)
      result = decoder_.compute(lanewise([](bool a) { return !a; }), {result});
    const Slot other = combination_.empty() ? kTrueSlot : decoder_.read(3, kPredicate);
    return decoder_.emit(combine(), out, {result, other}).out[0];
  }

private:
  Slot input(std::size_t index, unsigned element) const {
    return type_.isFloat() ? readFloat(decoder_, index, type_, element, flushes_)
                           : decoder_.readExtended(index, type_);
  }

  Handler combine() const {
    if (combination_ == "or")
      return lanewise([](bool a, bool b) { return a || b; });
    if (combination_ == "xor")
      return lanewise([](bool a, bool b) { return a != b; });
    return lanewise([](bool a, bool b) { return a && b; });
  }

  Decoder &decoder_;
  Type type_;
  bool flushes_;
  std::string_view combination_;
  Handler compare_ = nullptr;
};

void setBothPredicates(Context &context, const Instruction &instruction, Mask lanes) {
  for (std::size_t index = 0; index < 2; ++index)
    context[instruction.out[index]].setMask(context[instruction.in[index]].mask(), lanes);
}

void decodeSetPredicate(Decoder &decoder) {
  const Type type = decoder.takeType();
  const Condition condition(decoder, type);
  const std::span<const Operand> outputs = decoder.partsOf(0);
  const Slot out = decoder.write(outputs[0], kPredicate);
  if (outputs.size() == 1) {
    condition.evaluate(out, 0);
    return;
  }
  // The second predicate is about the second element if there is one, else the opposite.
  const Slot first = condition.evaluate(decoder.temporary(), 0);
  const Slot second =
      condition.evaluate(decoder.temporary(), type.elements - 1, type.elements == 1);
  const Slot secondOut = decoder.write(outputs[1], kPredicate);
  decoder.emit(setBothPredicates, out, {first, second}).out[1] = secondOut;
}

void decodeSet(Decoder &decoder) {
  const Type result = decoder.takeType();
  const Type type = decoder.takeType();
  const Condition condition(decoder, type);
  U32 truth = ~0U;
  if (result.isHalf())
    truth = (result.kind == Type::Float ? kHalf : kBrainHalf).encode(1);
  else if (result.isFloat())
    truth = std::bit_cast<U32>(1.0F);
  const Handler choose = lanewise([](bool holds, U32 value) { return holds ? value : 0; });
  const auto element = [&](Slot out, unsigned index) {
    const Slot holds = condition.evaluate(decoder.temporary(), index);
    return decoder.emit(choose, out, {holds, decoder.constant(truth)}).out[0];
  };
  const Slot out = decoder.write(0, result);
  if (type.elements == 1)
    element(out, 0);
  else
    decoder.emit(packingHalves(), out,
                 {element(decoder.temporary(), 0), element(decoder.temporary(), 1)});
}

template <class T> Handler classTest(Decoder &decoder) {
  if (decoder.take("finite"))
    return lanewise([](T a) { return std::isfinite(a); });
  if (decoder.take("infinite"))
    return lanewise([](T a) { return std::isinf(a); });
  if (decoder.take("number"))
    return lanewise([](T a) { return !std::isnan(a); });
  if (decoder.take("notanumber"))
    return lanewise([](T a) { return std::isnan(a); });
  if (decoder.take("normal"))
    return lanewise([](T a) { return a == 0 || std::isnormal(a); });
  if (decoder.take("subnormal"))
    return lanewise([](T a) { return std::fpclassify(a) == FP_SUBNORMAL; });
  return nullptr;
}

} // namespace

bool decodeCompare(Decoder &decoder) {
  if (decoder.opcode() == "setp") {
    decodeSetPredicate(decoder);
  } else if (decoder.opcode() == "set") {
    decodeSet(decoder);
  } else if (decoder.opcode() == "testp") {
    const Type type = decoder.takeType();
    decoder.emit(forFloat(type, [&]<class T>(T) { return classTest<T>(decoder); }),
                 decoder.write(0, kPredicate), {decoder.read(1, type)});
  } else {
    return false;
  }
  return true;
}

} // namespace cuopt::cpu
