// Each function translates the current statement and returns true if it is of that family.
#pragma once

#include "runtime/cpu/isa/Decoder.h"
#include "runtime/cpu/isa/Lanewise.h"

namespace cuopt::cpu {

bool decodeMove(Decoder &decoder);
bool decodeInteger(Decoder &decoder);
bool decodeBits(Decoder &decoder);
bool decodeFloat(Decoder &decoder);
bool decodeCompare(Decoder &decoder);
bool decodeConvert(Decoder &decoder);
bool decodeLoadStore(Decoder &decoder);
bool decodeAtomic(Decoder &decoder);
bool decodeSynchronization(Decoder &decoder);

/// Reads %tid.x and its kin, if `name` is one of them.
std::optional<Slot> readSpecialRegister(Decoder &decoder, std::string_view name, Type type);

/// The handler of a function that the driver provides, or null. Its in[] are the offsets of the
/// arguments in the caller's frame, and its out[0] is that of the result.
Handler builtinNamed(std::string_view name);

} // namespace cuopt::cpu
