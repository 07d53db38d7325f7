// Which parts of a struct get an array of their own.
#pragma once

#include "passes/aos-to-soa/Group.h"

namespace cuopt::soa {

/// A member that has one array, or one for each of its parts. A member that is not listed stays in
/// the array of whole structs.
struct Column {
  std::string name;
  /// What one array holds; empty if the member is split into `parts`.
  std::string type;
  /// The member's dimensions as the user wrote them, if each of its elements has its own array.
  /// Such a member has no `parts`.
  std::vector<std::string> extents;
  std::vector<Column> parts;
  /// An array member that stays in one piece, and so cannot be assigned.
  bool isWholeArray = false;
};

struct Columns {
  std::vector<Column> members;
  /// The pointers and pitches that the view holds for them.
  std::int64_t count = 0;
  /// The bytes of an element that lie in them.
  std::int64_t bytes = 0;
};

/// The name by which code beside the struct can refer to it. Declines structs that cannot be
/// split or copied field by field.
std::string nameOfRecord(const Unit &unit, const CXXRecordDecl *record);

/// Gives an array to each part that the code uses. A member that is ever used as a whole stays in
/// one piece, so that it is still an object that a reference can be bound to.
Columns columnsOf(const Group &group);

/// How many steps of a Field's path lead to its array; zero if it has none.
std::size_t stepsToColumn(const Columns &columns, ArrayRef<const Expr *> path);

} // namespace cuopt::soa
