#include "runtime/cpu/api/FatBinary.h"

#include "runtime/cpu/Errors.h"

#include <fatbinary_section.h>

#include <cstring>

namespace cuopt::cpu {
namespace {

constexpr std::uint32_t kMagic = 0xba55ed50;
constexpr std::uint16_t kPtxKind = 1;

struct Header {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t headerSize;
  std::uint64_t size;
};

struct Entry {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t headerSize;
  std::uint64_t size;
  std::uint32_t compressedSize;
  std::uint32_t optionsOffset;
  std::uint32_t codeVersion;
  std::uint32_t architecture;
};

template <class T> T readAt(const char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Empty if the binary holds no PTX.
std::string_view newestPtx(const void *binary) {
  const auto *next = static_cast<const char *>(binary);
  const auto header = readAt<Header>(next);
  if (header.magic != kMagic)
    throw Unsupported("device code in an unknown container");
  next += header.headerSize;
  std::string_view text;
  std::uint32_t newest = 0;
  for (const char *end = next + header.size; next < end;) {
    const auto entry = readAt<Entry>(next);
    next += entry.headerSize;
    if (entry.kind == kPtxKind && entry.architecture > newest) {
      if (entry.compressedSize != 0)
        throw Unsupported("compressed PTX (build with --no-compress)");
      newest = entry.architecture;
      text = {next, strnlen(next, entry.size)};
    }
    next += entry.size;
  }
  return text;
}

} // namespace

std::vector<std::string_view> embeddedPtx(const void *wrapper) {
  const auto &binary = *static_cast<const __fatBinC_Wrapper_t *>(wrapper);
  std::vector<std::string_view> texts;
  if (binary.version == FATBINC_LINK_VERSION) {
    for (auto *const *part = static_cast<void **>(binary.filename_or_fatbins); *part; ++part)
      texts.push_back(newestPtx(*part));
  } else {
    texts.push_back(newestPtx(binary.data));
  }
  std::erase(texts, std::string_view{});
  if (texts.empty())
    throw Unsupported("device code without PTX (build with code=compute_XX)");
  return texts;
}

} // namespace cuopt::cpu
