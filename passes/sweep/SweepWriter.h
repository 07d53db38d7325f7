#pragma once

#include "passes/sweep/Scopes.h"

namespace cuopt {

/// How a block serves a sweep. All numbers are powers of two, but for the threads of a feed.
struct SweepShape {
  /// The original threads that it stands for, along x and y.
  std::array<std::int64_t, 2> counts{1, 1};
  std::array<std::int64_t, 2> block{1, 1};
  /// The threads that fetch, and the rounds that they fetch at a time, which are no more.
  std::int64_t fetchers = 0;
  std::int64_t depth = 0;
  /// With two, the next piece is fetched while the last is in use.
  std::int64_t buffers = 1;
  /// The blocks that a multiprocessor should hold. Stating it lets ptxas issue all loads at once.
  std::int64_t resident = 2;
};

/// Halves the depth until the tiles fit in `freeShared` bytes. False if they never do.
bool fitTiles(const KernelFacts &facts, const Sweep &sweep, std::int64_t freeShared,
              SweepShape &shape);

/// What the rewrites of a sweep share: tiles, their fetches, the loop over pieces and the launch.
class SweepWriter {
public:
  SweepWriter(const KernelFacts &facts, const Sweep &sweep, const SweepShape &shape);

  Editor &editor() { return editor_; }
  Scopes &scopes() { return scopes_; }
  /// The scope for the original thread at these offsets within the block's, in a piece's `$step`.
  Scope scopeAt(const std::array<std::string, 2> &offsets);

  /// The common statements, then `comment`, the tiles and the block's first indices.
  std::string start(const std::string &comment);
  /// If the sweep relates its axes: the int that says whether any work has this offset.
  std::string mark(unsigned axis, const std::string &offset);
  /// Fills the tiles with a piece. `fetcher` numbers the threads that do so.
  std::string fetches(const std::string &fetcher);
  /// The tile's element for the original thread at these offsets.
  std::string element(const Operand &operand, const std::array<std::string, 2> &offsets);
  /// Runs `body` for each piece of the loop's range, which has `$count` rounds. What the range
  /// needs is added to `scope`.
  std::string pieces(Scope &scope, const std::string &body);

  /// How far to unroll a piece, up to `most`, if the round is written `copies` times.
  std::string unrolling(std::int64_t copies, std::int64_t most) const;

  /// Makes `body` the kernel's, and gives it the new launch.
  Candidate finish(const std::string &summary, const std::string &body, const PassOptions &options);

private:
  std::string first(unsigned axis) { return editor_.name(axis ? "firstY" : "firstX"); }
  std::string tile(const Operand &operand);
  std::string depthText() const;
  std::string fetch(ArrayRef<const Operand *> group, const std::string &fetcher);

  const KernelFacts &facts_;
  const Sweep &sweep_;
  SweepShape shape_;
  Editor editor_;
  Scopes scopes_;
  std::map<const Operand *, std::string> tiles_;
};

} // namespace cuopt
