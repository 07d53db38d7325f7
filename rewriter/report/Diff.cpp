#include "rewriter/report/Report.h"
#include "rewriter/support/Errors.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

namespace cuopt {
namespace {

/// A file name as git writes it in a patch's header.
std::string label(const std::string &path) {
  const auto isSpecial = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  if (llvm::none_of(path, isSpecial))
    return path.find(' ') == std::string::npos ? path : path + '\t';
  std::string quoted;
  llvm::raw_string_ostream(quoted).write_escaped(path);
  return '"' + quoted + '"';
}

/// The working folder if it holds every changed file; else the repository, or the nearest folder
/// that does. Neither git nor patch takes a path with `..`.
fs::path baseOf(const Result &result) {
  const auto holdsAll = [&](const fs::path &folder) {
    return llvm::all_of(result.files,
                        [&](const auto &file) { return isInside(file.first, folder); });
  };
  fs::path common = fs::current_path();
  if (holdsAll(common))
    return common;
  for (fs::path up = result.files.begin()->first; up.has_relative_path(); up = up.parent_path())
    if (fs::exists(up / ".git") && holdsAll(up))
      return up;
  while (!holdsAll(common))
    common = common.parent_path();
  return common;
}

} // namespace

std::string diffOf(const Result &result) {
  const Scratch scratch;
  std::string patch;
  for (const auto &[file, text] : result.files) {
    const std::string path = fs::path(file).lexically_relative(baseOf(result));
    writeFile(scratch.path() / "before", text.before);
    writeFile(scratch.path() / "after", text.after);
    const Finished diff = run({{"diff", "--unified", "--text", "--label", label("a/" + path),
                                "--label", label("b/" + path), "before", "after"},
                               scratch.path(),
                               {{"LC_ALL", "C"}}});
    if (diff.status > 1)
      throw UserError("diff failed: " + diff.output + "; install GNU diffutils");
    patch += diff.output;
  }
  return patch;
}

} // namespace cuopt
