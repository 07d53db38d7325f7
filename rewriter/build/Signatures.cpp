#include "rewriter/build/Signatures.h"

#include "rewriter/support/Text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include <regex>

namespace cuopt {
namespace {

using llvm::StringRef;

/// Whether `longer` is `shorter` with parameters appended, apart from `const`.
bool extends(const std::string &longer, const std::string &shorter) {
  const auto opened = [](const std::string &signature) {
    return replaceAll(signature.substr(0, signature.size() - 1), " const", "") + ',';
  };
  return shorter.ends_with("()") || opened(longer).starts_with(opened(shorter));
}

std::vector<std::string> namesakes(const std::string &signature, const std::set<std::string> &all) {
  const std::string name = nameIn(signature);
  std::vector<std::string> found;
  for (auto at = all.lower_bound(name); at != all.end() && at->starts_with(name); ++at)
    if (nameIn(*at) == name)
      found.push_back(*at);
  return found;
}

} // namespace

std::string signatureOf(const std::string &symbol) {
  // With -rdc an internal symbol becomes __nv_static_<length>_<module of that length>_<symbol>.
  StringRef rest = symbol;
  std::size_t length = 0;
  if (rest.consume_front("__nv_static_") && !rest.consumeInteger(10, length))
    rest = rest.substr(length + 2);
  static const std::regex module("_INTERNAL_[A-Za-z0-9_]*::");
  const std::string plain = std::regex_replace(llvm::demangle(rest.str()), module, "");
  StringRef text = plain;
  text.consume_front("void ");
  return replaceAll(text.str(), " restrict", "");
}

std::string nameIn(const std::string &signature) {
  int depth = 0;
  for (std::size_t at = signature.size(); at-- > 0;) {
    depth += (signature[at] == ')') - (signature[at] == '(');
    if (depth == 0)
      return signature[at] == '(' ? signature.substr(0, at) : signature;
  }
  return signature;
}

Renaming matchKernels(const std::set<std::string> &before, const std::set<std::string> &after) {
  std::set<std::string> gone;
  std::set<std::string> fresh;
  std::ranges::set_difference(before, after, std::inserter(gone, gone.end()));
  std::ranges::set_difference(after, before, std::inserter(fresh, fresh.end()));
  Renaming renaming;
  for (const std::string &signature : after)
    renaming[signature] = signature;
  // The longest overload chooses first, since a shorter one would fit its successor too.
  std::vector<std::string> longestFirst(gone.begin(), gone.end());
  std::ranges::stable_sort(longestFirst, std::greater(), &std::string::size);
  for (const std::string &old : longestFirst) {
    std::vector<std::string> heirs = namesakes(old, fresh);
    if (heirs.size() > 1 || namesakes(old, gone).size() > 1)
      std::erase_if(heirs, [&](const std::string &heir) { return !extends(heir, old); });
    if (heirs.empty())
      continue;
    const std::string heir = std::ranges::min(heirs, {}, &std::string::size);
    renaming[heir] = old;
    fresh.erase(heir);
    gone.erase(old);
  }
  return renaming;
}

std::string renamed(const Renaming &renaming, const std::string &signature) {
  if (const auto exact = renaming.find(signature); exact != renaming.end())
    return exact->second;
  const auto isNamesake = [&](const auto &entry) {
    return nameIn(entry.first) == nameIn(signature);
  };
  return llvm::count_if(renaming, isNamesake) == 1 ? llvm::find_if(renaming, isNamesake)->second
                                                   : signature;
}

} // namespace cuopt
