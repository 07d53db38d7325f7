#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cuopt {

/// How a file lays out its code.
struct Layout {
  std::string indent = "    ";
  std::string newline = "\n";
  bool bracesOnOwnLine = false;
};

using Holes = std::map<std::string, std::string>;

/// Fills a template that is indented by two spaces a level. `${hole}` takes text, whose further
/// lines get the hole's indentation; a line that only holds an empty hole is dropped. `$name` is
/// an identifier that the code introduces, and takes what `freshName` gives for it. The result
/// has no final newline, and its lines end in "\n" whatever the layout.
std::string fillTemplate(std::string_view code, const Holes &holes, const Layout &layout,
                         const std::function<std::string(const std::string &)> &freshName);

/// The parts that are not empty, one below the other.
std::string linesOf(std::vector<std::string> parts);

/// Puts `prefix` before each line but the first, leaving empty lines empty.
std::string indentFurtherLines(std::string_view text, std::string_view prefix,
                               std::string_view newline = "\n");

} // namespace cuopt
