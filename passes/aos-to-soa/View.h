// The generated struct that stands in for a pointer to the array, and its helpers.
#pragma once

#include "passes/aos-to-soa/Columns.h"
#include "passes/edit/CodeTemplate.h"

namespace cuopt::soa {

class View {
public:
  View(const Program &program, const Group &group);

  const Columns &columns() const { return columns_; }
  /// The view's type as code in `scope` must write it.
  std::string typeIn(const DeclContext *scope) const;
  /// The name that the generated code gives to one of its members or locals.
  std::string member(const std::string &base) const;
  /// The helper that stands in for a function of the runtime.
  std::string helperFor(StringRef runtimeFunction) const;
  /// The view, with as many helpers as the group's rewrites need.
  std::string code(const Layout &layout) const;

private:
  std::string globalName(const std::string &base) const;
  std::string fill(std::string_view code, Holes holes, const Layout &layout) const;
  std::string declare(const std::vector<Column> &columns, const Layout &layout) const;
  std::string copy(const Column &leaf, bool toElement, const Layout &layout) const;
  /// Gives a leaf its part of the allocation.
  std::string place(const Column &leaf, const Layout &layout) const;
  std::string forEachLeaf(llvm::function_ref<std::string(const Column &)> statement) const;
  std::string bytesPerElement() const;
  std::string optionalMembers(const Layout &layout) const;
  std::string copyHelpers(const Layout &layout) const;

  const Program &program_;
  const Group &group_;
  std::string record_;
  std::string name_;
  Columns columns_;
  /// The columns that have no parts, named by their whole path.
  std::vector<Column> leaves_;
  /// The user's words that appear in the generated code, which its own names must not hide.
  std::set<std::string> reserved_;
};

} // namespace cuopt::soa
