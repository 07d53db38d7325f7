// How kernels are named across compilers and across versions of the source.
#pragma once

#include <map>
#include <set>
#include <string>

namespace cuopt {

/// A symbol as `name<arguments>(parameters)`. nvcc makes the symbols of internal kernels depend on
/// the file's path, and Clang does not; their signatures are equal.
std::string signatureOf(const std::string &symbol);

/// A signature without its parameters.
std::string nameIn(const std::string &signature);

/// From the signatures of an edited source to those of the original.
using Renaming = std::map<std::string, std::string>;

/// Has an entry for each of `after`. An edit may append parameters and add `const`; it may also
/// change their types, unless it does so to several overloads. A new kernel keeps its signature.
Renaming matchKernels(const std::set<std::string> &before, const std::set<std::string> &after);

/// The entry for this signature, or else for the only one with its name, or else itself.
std::string renamed(const Renaming &renaming, const std::string &signature);

} // namespace cuopt
