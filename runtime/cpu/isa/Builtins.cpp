// The device functions that the driver provides: printf, assert, malloc and free.
#include "runtime/cpu/Errors.h"
#include "runtime/cpu/isa/Families.h"
#include "runtime/cpu/machine/Access.h"

#include <cstdio>

namespace cuopt::cpu {
namespace {

/// One thread's call of a builtin.
struct Call {
  Context &context;
  const Instruction &instruction;
  unsigned lane;

  template <class T> T load(Address address) const {
    T value;
    std::memcpy(&value, locate(context, {.size = sizeof(T)}, address, lane), sizeof(T));
    return value;
  }

  template <class T> T argument(std::size_t index) const {
    return load<T>(kLocalWindow + context.frame.offset + instruction.in[index]);
  }

  template <class T> void giveBack(T value) const {
    const Access access{Access::Write, Space::Local, sizeof(T)};
    std::memcpy(locate(context, access, context.frame.offset + instruction.out[0], lane), &value,
                sizeof(T));
  }

  std::string stringAt(Address address) const {
    if (address == 0)
      return "(null)";
    std::string text;
    while (const char next = load<char>(address++))
      text += next;
    return text;
  }
};

class Printer {
public:
  explicit Printer(const Call &call) : call_(call), next_(call.argument<Address>(1)) {}

  /// Returns the number of arguments, as the device's printf does.
  S32 print() {
    const std::string format = call_.stringAt(call_.argument<Address>(0));
    for (std::size_t at = 0; at < format.size(); ++at) {
      const std::size_t end =
          format[at] == '%' ? format.find_first_not_of("-+ #0123456789.*hlzjt", at + 1) : at;
      if (end == at || end == std::string::npos)
        std::putchar(format[at]);
      else
        convert(format.substr(at, end + 1 - at));
      at = end == std::string::npos ? at : end;
    }
    return count_;
  }

private:
  template <class T> T take() {
    next_ = alignUp(next_, sizeof(T)) + sizeof(T);
    ++count_;
    return call_.load<T>(next_ - sizeof(T));
  }

  void convert(std::string conversion) {
    for (std::size_t star = 0; (star = conversion.find('*')) != std::string::npos;)
      conversion.replace(star, 1, std::to_string(take<S32>()));
    const auto has = [&](const char *letters) {
      return conversion.find_first_of(letters, 1) != std::string::npos;
    };
    if (has("fFeEgGaA"))
      std::printf(conversion.c_str(), take<double>());
    else if (has("s"))
      std::printf(conversion.c_str(), call_.stringAt(take<Address>()).c_str());
    else if (has("p") || (has("diuoxX") && has("lzjt")))
      std::printf(conversion.c_str(), take<U64>());
    else if (has("diuoxXc"))
      std::printf(conversion.c_str(), take<U32>());
    else
      std::fputs(has("%") ? "%" : conversion.c_str(), stdout);
  }

  const Call &call_;
  Address next_;
  S32 count_ = 0;
};

void print(const Call &call) { call.giveBack(Printer(call).print()); }

void failAssertion(const Call &call) {
  throw Fault(Fault::Kind::Assertion, "assertion '" + call.stringAt(call.argument<Address>(0)) +
                                          "' failed at " +
                                          call.stringAt(call.argument<Address>(1)) + ":" +
                                          std::to_string(call.argument<U32>(2)) + " in " +
                                          call.context.describe(call.lane));
}

void allocate(const Call &call) {
  call.giveBack(call.context.block.memory.allocate(std::max<U64>(call.argument<U64>(0), 1),
                                                   Allocation::Kind::Heap));
}

void release(const Call &call) {
  const auto address = call.argument<Address>(0);
  if (address == 0)
    return;
  const Allocation *allocation = call.context.block.memory.find(address);
  if (!allocation || allocation->begin != address || allocation->kind != Allocation::Kind::Heap)
    throw Fault(Fault::Kind::IllegalAddress, "free of " + hex(address) +
                                                 ", which malloc did not return, by " +
                                                 call.context.describe(call.lane));
  call.context.block.memory.release(address);
}

template <void (*kFunction)(const Call &)>
void forEachCaller(Context &context, const Instruction &instruction, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes})
    kFunction({context, instruction, lane});
}

} // namespace

Handler builtinNamed(std::string_view name) {
  if (name == "vprintf")
    return forEachCaller<print>;
  if (name == "__assertfail")
    return forEachCaller<failAssertion>;
  if (name == "malloc")
    return forEachCaller<allocate>;
  return name == "free" ? forEachCaller<release> : nullptr;
}

} // namespace cuopt::cpu
