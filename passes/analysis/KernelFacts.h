#pragma once

#include "passes/analysis/Aliasing.h"
#include "passes/analysis/HostValues.h"
#include "passes/analysis/Uniformity.h"

namespace cuopt {

inline constexpr Coordinate kThreadX{Coordinate::Thread, 0};
inline constexpr Coordinate kThreadY{Coordinate::Thread, 1};

/// What the structural passes know of one instance of a kernel.
struct KernelFacts {
  KernelFacts(const Program &program, const Instance &instance)
      : program(program), instance(instance), unit(*instance.unit), body(unit, instance.function),
        uniformity(body), effects(effectsOf(body, body.root())),
        shapes(ifProved([&] { return blockShapes(program, instance); })) {}

  bool mayAlias(const Access &first, const Access &second) const {
    return cuopt::mayAlias(program, instance, body, first, second);
  }

  const Program &program;
  const Instance &instance;
  const Unit &unit;
  Body body;
  Uniformity uniformity;
  Effects effects;
  /// The block of each launch, if all are known.
  std::optional<std::vector<BlockShape>> shapes;
};

} // namespace cuopt
