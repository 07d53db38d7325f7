#include "runtime/cpu/isa/BlockOrder.h"

#include <algorithm>
#include <numeric>

namespace cuopt::cpu {
namespace {

using BlockId = std::uint32_t;
using Region = std::vector<BlockId>;

std::vector<BlockId> successorsOf(const BasicBlock &block) {
  const Instruction &last = block.back();
  if (last.flow != Flow::Branch)
    return {};
  return {last.target, last.otherwise};
}

/// Tarjan's algorithm within a region, without recursion, as functions can be very long.
class ComponentFinder {
public:
  ComponentFinder(const std::vector<BasicBlock> &blocks, const Region &region) : blocks_(blocks) {
    for (const BlockId block : region)
      nodes_[block] = {};
  }

  /// The components that `entry` reaches, last first. Each starts with the block that enters it.
  std::vector<Region> from(BlockId entry) {
    visit(entry);
    while (!trail_.empty()) {
      Node &node = nodes_[trail_.back()];
      if (node.unvisited.empty()) {
        finish();
        continue;
      }
      const auto next = nodes_.find(node.unvisited.front());
      node.unvisited.erase(node.unvisited.begin());
      if (next == nodes_.end())
        continue;
      if (next->second.number == 0)
        visit(next->first);
      else if (next->second.isOpen)
        node.lowest = std::min(node.lowest, next->second.number);
    }
    return std::move(components_);
  }

private:
  struct Node {
    unsigned number = 0;
    unsigned lowest = 0;
    bool isOpen = false;
    std::vector<BlockId> unvisited;
  };

  void visit(BlockId block) {
    ++visited_;
    nodes_[block] = {visited_, visited_, true, successorsOf(blocks_[block])};
    trail_.push_back(block);
    open_.push_back(block);
  }

  void finish() {
    const BlockId block = trail_.back();
    const Node &node = nodes_[block];
    trail_.pop_back();
    if (node.lowest != node.number) {
      Node &parent = nodes_[trail_.back()];
      parent.lowest = std::min(parent.lowest, node.lowest);
      return;
    }
    const auto first = std::find(open_.rbegin(), open_.rend(), block).base() - 1;
    for (const BlockId member : components_.emplace_back(first, open_.end()))
      nodes_[member].isOpen = false;
    open_.erase(first, open_.end());
  }

  const std::vector<BasicBlock> &blocks_;
  std::map<BlockId, Node> nodes_;
  unsigned visited_ = 0;
  Region trail_;
  Region open_;
  std::vector<Region> components_;
};

/// Sends every branch back to the head of a loop through one new block, and returns that block.
/// Without it, a lane that continues early would run ahead into the next iteration.
BlockId addLatch(std::vector<BasicBlock> &blocks, const Region &loop) {
  const auto latch = static_cast<BlockId>(blocks.size());
  for (const BlockId block : loop)
    for (BlockId *target : {&blocks[block].back().target, &blocks[block].back().otherwise})
      if (*target == loop.front())
        *target = latch;
  blocks.push_back({{.flow = Flow::Branch, .target = loop.front(), .otherwise = loop.front()}});
  return latch;
}

void appendInOrder(std::vector<BasicBlock> &blocks, const Region &region, Region &order) {
  std::vector<Region> components = ComponentFinder(blocks, region).from(region.front());
  std::ranges::reverse(components);
  for (const Region &component : components) {
    if (component.size() == 1) {
      order.push_back(component.front());
      continue;
    }
    const BlockId latch = addLatch(blocks, component);
    appendInOrder(blocks, component, order);
    order.push_back(latch);
  }
}

} // namespace

std::vector<Instruction> layOut(std::vector<BasicBlock> blocks) {
  Region all(blocks.size());
  std::iota(all.begin(), all.end(), 0);
  Region order;
  appendInOrder(blocks, all, order);

  std::vector<Instruction> code;
  std::vector<std::uint32_t> starts(blocks.size());
  for (const BlockId block : order) {
    starts[block] = code.size();
    code.insert(code.end(), blocks[block].begin(), blocks[block].end());
  }
  for (Instruction &instruction : code) {
    if (instruction.flow != Flow::Branch)
      continue;
    instruction.target = starts[instruction.target];
    instruction.otherwise = starts[instruction.otherwise];
  }
  return code;
}

} // namespace cuopt::cpu
