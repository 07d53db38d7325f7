#pragma once

#include "runtime/cpu/isa/BlockOrder.h"
#include "runtime/cpu/machine/Kernel.h"

namespace cuopt::cpu {

/// The memory that an address operand names: register `base` plus `offset`, in `space`.
struct MemoryOperand {
  Slot base = 0;
  std::uint64_t offset = 0;
  Space space = Space::Generic;
};

/// Translates one function. The families in Families.h translate each statement through it, into
/// one or more instructions. A modifier that no family takes makes the statement unsupported.
class Decoder {
public:
  Decoder(Kernel &kernel, const Symbol &function);
  Routine decode();

  std::string_view opcode() const { return opcode_; }
  bool take(std::string_view modifier);
  /// Returns the one that was present, or nothing.
  std::string_view takeAny(std::initializer_list<std::string_view> modifiers);
  /// Takes the first type that is left.
  Type takeType();
  Space takeSpace();
  /// The last type of the statement, without taking it.
  std::optional<Type> lastType() const;

  std::size_t operandCount() const { return statement_->operands.size(); }
  const Operand &operand(std::size_t index) const;
  /// The elements of a vector or of `a|b`, or else the operand alone.
  std::span<const Operand> partsOf(std::size_t index) const;

  Slot read(const Operand &operand, Type type);
  Slot read(std::size_t index, Type type) { return read(operand(index), type); }
  /// Also extends an integer of 8 or 16 bits to 32.
  Slot readExtended(std::size_t index, Type type);
  Slot write(const Operand &operand, Type type);
  Slot write(std::size_t index, Type type) { return write(operand(index), type); }
  MemoryOperand memory(std::size_t index, Space space);
  /// Where an operand lies in the arguments of the kernel, if it names one.
  std::optional<std::size_t> kernelParameterOffset(const Operand &operand) const;

  Slot constant(std::uint64_t bits, Type type = kU32);
  /// A register that lasts until the end of the statement.
  Slot temporary();
  /// The carry flag of extended-precision arithmetic.
  Slot carry();

  /// Appends an instruction under the guard of the statement.
  Instruction &emit(Handler handler, Slot out, std::initializer_list<Slot> in);
  /// The same into a new temporary.
  Slot compute(Handler handler, std::initializer_list<Slot> in);
  Instruction &emit(Flow flow, std::initializer_list<Slot> in = {});

  [[noreturn]] void refuse() const;

private:
  void decodeStatement(const Statement &statement);
  void translate();
  bool decodeControl();
  void decodeCall();
  void decodeIndexedBranch();
  /// Ends the block with a branch under the guard of the statement.
  void branchTo(std::uint32_t block);
  std::uint32_t newBlock();
  std::uint32_t blockOfLabel(std::string_view label) const;

  template <class Find> auto findInScopes(Find find) const;
  const Variable *findVariable(std::string_view name) const;
  Slot slotOf(const Variable &variable, std::string_view name);
  Extent placeLocal(const Variable &variable);
  std::vector<Extent> extentsOf(const Operand &list);
  Slot readSymbol(const Operand &operand, Type type);
  Space spaceOfSymbol(std::string_view name) const;

  Kernel &kernel_;
  const Symbol &function_;
  const Body &body_;
  Routine routine_;

  std::vector<BasicBlock> blocks_;
  std::uint32_t block_ = 0;
  /// The block that starts at each labelled statement.
  std::map<std::size_t, std::uint32_t> labelledBlocks_;

  std::map<std::pair<const Variable *, std::string_view>, Slot> slots_;
  std::map<std::pair<std::uint64_t, bool>, Slot> constants_;
  std::map<const Variable *, Extent> locals_;
  std::vector<Slot> temporaries_;
  std::optional<Slot> carry_;

  const Statement *statement_ = nullptr;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  Instruction guarded_;
  std::size_t temporariesInUse_ = 0;
  /// Conversions into registers that are wider than the type of the statement.
  std::vector<Instruction> widenings_;
};

} // namespace cuopt::cpu
