// Turns a function of scalars into the handler that applies it across a warp.
#pragma once

#include "runtime/cpu/machine/Context.h"

#include <utility>

namespace cuopt::cpu {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using S8 = std::int8_t;
using S16 = std::int16_t;
using S32 = std::int32_t;
using S64 = std::int64_t;

template <class Operation, class = decltype(&Operation::operator())> struct Lanewise;

template <class Operation, class Result, class... Arguments>
struct Lanewise<Operation, Result (Operation::*)(Arguments...) const> {
  using Inputs = std::array<const Register *, sizeof...(Arguments)>;

  static Inputs inputsOf(const Context &context, const Instruction &instruction) {
    Inputs inputs;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      inputs[index] = &context[instruction.in[index]];
    return inputs;
  }

  template <std::size_t... Index>
  [[gnu::always_inline]] static Result apply(const Inputs &inputs, unsigned lane,
                                             std::index_sequence<Index...>) {
    return Operation{}(inputs[Index]->template get<Arguments>(lane)...);
  }

  [[gnu::always_inline]] static void onAll(Context &context, const Instruction &instruction,
                                           Mask lanes) {
    const Inputs inputs = inputsOf(context, instruction);
    if constexpr (std::is_same_v<Result, bool>) {
      Mask result = 0;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        result |= kLaneBit[lane] & -Mask{apply(inputs, lane, kIndices)};
      context[instruction.out[0]].setMask(result, lanes);
    } else {
      Register result;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        result.set(lane, apply(inputs, lane, kIndices));
      context[instruction.out[0]].template assign<Result>(result, lanes);
    }
  }

  static void onActive(Context &context, const Instruction &instruction, Mask lanes) {
    const Inputs inputs = inputsOf(context, instruction);
    Register result;
    for (const unsigned lane : LanesOf{lanes})
      result.set(lane, apply(inputs, lane, kIndices));
    context[instruction.out[0]].template assign<Result>(result, lanes);
  }

  static constexpr std::index_sequence_for<Arguments...> kIndices{};
};

/// For cheap operations: computes every lane, which vectorizes, and keeps the active ones.
/// The operation must therefore be safe for any input. A bool stands for a predicate.
template <class Operation> Handler lanewise(Operation) { return &Lanewise<Operation>::onAll; }

/// For costly operations: computes only the active lanes.
template <class Operation> Handler perLane(Operation) { return &Lanewise<Operation>::onActive; }

/// Calls `choose` with a zero of the 32-bit or 64-bit integer type that computes in `type`.
template <class Choose> Handler forInteger(Type type, Choose choose) {
  if (type.isWide())
    return type.isSigned() ? choose(S64{}) : choose(U64{});
  return type.isSigned() ? choose(S32{}) : choose(U32{});
}

/// The same where the sign makes no difference.
template <class Choose> Handler forBits(Type type, Choose choose) {
  return type.isWide() ? choose(U64{}) : choose(U32{});
}

/// The same for floating point. The half types compute as float.
template <class Choose> Handler forFloat(Type type, Choose choose) {
  return type.isWide() ? choose(double{}) : choose(float{});
}

} // namespace cuopt::cpu
