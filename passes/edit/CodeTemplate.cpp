#include "passes/edit/CodeTemplate.h"

#include <llvm/ADT/StringExtras.h>

namespace cuopt {

using llvm::StringRef;

std::string fillTemplate(std::string_view code, const Holes &holes, const Layout &layout,
                         const std::function<std::string(const std::string &)> &freshName) {
  std::vector<std::string> lines;
  for (const StringRef line : llvm::split(StringRef(code).trim('\n'), '\n')) {
    StringRef rest = line.ltrim(' ');
    std::string indent;
    for (std::size_t level = 0; level < (line.size() - rest.size()) / 2; ++level)
      indent += layout.indent;
    std::string text;
    if (layout.bracesOnOwnLine && rest.consume_front("} else"))
      text = "}\n" + indent + "else";
    const bool opens = layout.bracesOnOwnLine && rest.consume_back(" {");
    while (rest.contains('$')) {
      const auto [before, after] = rest.split('$');
      text += before;
      if (after.starts_with('{')) {
        const auto [hole, next] = after.drop_front().split('}');
        text += indentFurtherLines(holes.at(hole.str()), indent);
        rest = next;
      } else {
        const StringRef name = after.take_while(llvm::isAlnum);
        text += freshName(name.str());
        rest = after.drop_front(name.size());
      }
    }
    text += rest;
    if (opens)
      text += "\n" + indent + "{";
    if (!text.empty())
      lines.push_back(indent + text);
    else if (line.empty())
      lines.emplace_back();
  }
  return llvm::join(lines, "\n");
}

std::string linesOf(std::vector<std::string> parts) {
  std::erase(parts, "");
  return llvm::join(parts, "\n");
}

std::string indentFurtherLines(std::string_view text, std::string_view prefix,
                               std::string_view newline) {
  std::string result;
  bool first = true;
  for (const StringRef line : llvm::split(StringRef(text), '\n')) {
    if (!std::exchange(first, false))
      result.append(newline).append(line.empty() ? "" : prefix);
    result += line;
  }
  return result;
}

} // namespace cuopt
