// What ptxas reports, and what follows from it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace cuopt {

struct Resources {
  int registers = 0;
  /// Bytes stored by spills, bytes of stack, and bytes of static shared memory.
  int spills = 0;
  int stack = 0;
  int shared = 0;

  auto operator<=>(const Resources &) const = default;
};

/// By architecture, then by signature.
using ResourceTable = std::map<int, std::map<std::string, Resources>>;

/// Reads the output of `ptxas -v`.
ResourceTable parsePtxasLog(std::string_view log);

/// A symbol as `name<arguments>(parameters)`. nvcc makes the symbols of internal kernels depend on
/// the file's path, and Clang does not; their signatures are equal.
std::string signatureOf(const std::string &symbol);

/// A signature without its parameters.
std::string nameIn(const std::string &signature);

/// The entry with this signature, or else the only one with its name; null if there is none.
const std::pair<const std::string, Resources> *
findKernel(const std::map<std::string, Resources> &kernels, const std::string &signature);

struct MultiprocessorLimits {
  int threads = 0;
  int blocks = 0;
  int sharedKilobytes = 0;
};

MultiprocessorLimits limitsOf(int arch);

/// The share of a multiprocessor's warps that can be resident, from 0 to 1.
double occupancy(int arch, const Resources &resources, std::int64_t threads,
                 std::int64_t dynamicShared);

/// The largest block that the register file can hold.
int largestBlock(const Resources &resources);

} // namespace cuopt
