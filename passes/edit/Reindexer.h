// Edits for kernels whose global indices are dealt out to the threads in a new way.
#pragma once

#include "passes/analysis/FlatThreads.h"
#include "passes/analysis/Prologue.h"
#include "passes/edit/Editor.h"
#include "passes/edit/Relaunch.h"

namespace cuopt {

/// `blockIdx.G * blockDim.B + threadIdx.B`, as text and as a form.
std::string globalIndexText(unsigned gridAxis, unsigned blockAxis);
IndexForm globalIndexForm(unsigned gridAxis, unsigned blockAxis);

/// An upper bound on a launch's grid (argument 0) or block (1), in every configuration.
std::int64_t mostAlong(const KernelFacts &facts, unsigned argument, unsigned axis);
/// The original grid with another x. An axis that is always 1 is left out of the launch's text.
NewLaunch::Extent gridWith(const KernelFacts &facts, const LaunchSize &x);
/// Whether a grid's x can count enough blocks of `width` for the original threads along `axis`.
bool fitsAlongX(const KernelFacts &facts, const FlatAxis &flat, unsigned axis, std::int64_t width);

/// Whether the axis's indices read no other axis's coordinates, and so may keep their text.
bool keepsToAxis(const KernelFacts &facts, const FlatThreads &flat, unsigned axis);

/// Blocks that are counted along the grid's y, and on along z where y could be too short and
/// the kernel does not use z.
struct BlockRows {
  LaunchSize y;
  LaunchSize z;
  /// The number of the current block.
  std::string index;
};

/// Enough blocks of `height` for the original threads along `axis`; nothing if a grid may not have
/// that many. The height is a power of two.
std::optional<BlockRows> blockRowsFor(const KernelFacts &facts, const FlatThreads &flat,
                                      unsigned axis, std::int64_t height);

/// Atomics on floats run in another order when threads are regrouped.
FloatOrder orderAfterRegrouping(const KernelFacts &facts);

/// `text`, an unsigned or with `wide` a size_t, in place of one of an index's expressions.
std::string inPlaceOf(const Body &body, const Expr *node, const std::string &text, bool wide);

/// Whether one of the guards turns away every thread that a launch lacks along the axis.
bool guardsCover(const KernelFacts &facts, ArrayRef<Outcome> guards, const FlatAxis &flat,
                 unsigned axis);

/// One of the original global indices, as the new threads compute it.
struct NewIndex {
  enum Reach {
    /// The new launch has the same number of threads along it.
    Same,
    /// Their number is rounded up to a multiple of a power of two, which cannot overflow.
    Rounded,
    /// It is rounded up in some other way.
    Any,
  };

  FlatAxis uses;
  /// The axes of the original grid and block that it ran along.
  unsigned gridAxis = 0;
  unsigned blockAxis = 0;
  /// Unsigned arithmetic, whose first mention of blockIdx can be widened to 64 bits.
  std::string value;
  Reach reach = Rounded;
  /// For Same: what replaces `gridDim * blockDim`.
  std::string total;
};

/// Gives each index its new value, and turns away the threads that the original launch lacked.
/// Unless the kernel's own guard does that, their number becomes a parameter.
class Reindexer {
public:
  /// The `rewritten` statements are left to the caller, who asks textFor() about them.
  Reindexer(const KernelFacts &facts, Editor &editor, const std::vector<NewIndex> &indices,
            std::vector<const Stmt *> rewritten = {});

  struct Index : NewIndex {
    /// The local that the index initializes, if that is all the kernel does with it.
    const VarDecl *home = nullptr;
    /// What the index is called at the kernel's work, and the type that this has.
    std::string name;
    std::string type;
    /// The parameter that bounds it; empty if it needs none.
    std::string extent;
    bool wide = false;
    bool keepsText = false;

    /// Another value for it, computed in enough bits.
    std::string widened(std::string text) const;
  };

  const Index &operator[](std::size_t position) const { return indices_.at(position); }
  std::vector<NewLaunch::Parameter> parameters() const;
  /// Nothing unless the node is one of the indices or totals.
  std::optional<std::string> textFor(const Stmt *node) const;

  /// `exit` is the statement with which a surplus thread leaves.
  void apply(const std::string &comment, const std::string &exit);
  /// The expressions that are gone, for removeUnusedLocals.
  const std::vector<const Stmt *> &dropped() const { return dropped_; }

private:
  bool isRewritten(const Stmt *node) const;
  const VarDecl *homeOf(const NewIndex &index) const;
  bool isGuardedByKernel(const NewIndex &index) const;
  void insertAtStart(const std::string &lines);

  const KernelFacts &facts_;
  const Body &body_;
  Editor &editor_;
  std::vector<const Stmt *> rewritten_;
  std::vector<Index> indices_;
  std::vector<const Stmt *> dropped_;
};

/// Takes the kernel's statements, with the edits made so far, to become the body of a loop: returns
/// turn into `continue`. Declines if one round could affect the next.
std::string takeBodyForLoop(Editor &editor, const Body &body);
/// The text between two braces, one level further out.
std::string outdented(StringRef statements, const Layout &layout);
void replaceBody(Editor &editor, const Body &body, const std::string &statements);

} // namespace cuopt
