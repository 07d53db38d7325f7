#pragma once

#include "passes/analysis/KernelFacts.h"
#include "passes/edit/LaunchSize.h"

namespace cuopt {

/// What changes at every launch of a kernel. A part that is left empty stays as written.
struct NewLaunch {
  using Extent = std::array<LaunchSize, 3>;

  /// An integer parameter that is appended to the kernel's own.
  struct Parameter {
    std::string type;
    std::string name;
    LaunchSize value;
  };

  std::optional<Extent> grid;
  std::optional<Extent> block;
  std::optional<LaunchSize> dynamicShared;
  std::vector<Parameter> parameters;
};

/// Adds the edits to all launches and declarations of the kernel, over all its instances, and sets
/// the candidate's launch. Declines unless each of them is known and can be edited. The caller
/// answers for the limits of the new grid: 65535 blocks along y and z.
void relaunch(const KernelFacts &facts, const NewLaunch &launch, Candidate &candidate);

} // namespace cuopt
