#pragma once

#include "runtime/trace/Replay.h"

#include <filesystem>
#include <fstream>
#include <optional>
#include <span>

namespace cuopt::gpu {

/// The files of a replay run. All is flushed at once, since the process may end at any time.
class ReplayLog {
public:
  explicit ReplayLog(const std::filesystem::path &folder)
      : results_(folder / trace::kResultsFile), running_(folder / trace::kRunningFile),
        data_(folder / trace::kDataFile, std::ios::binary) {}

  /// Names who is to blame if the process ends now.
  void running(std::optional<std::size_t> contender) {
    std::string text = contender ? std::to_string(*contender) : "";
    text.resize(kIdWidth, ' ');
    running_.seekp(0) << text << std::flush;
  }

  /// Returns where the bytes lie in the data file.
  std::size_t store(std::span<const std::byte> bytes) {
    const std::size_t at = data_.tellp();
    data_.write(reinterpret_cast<const char *>(bytes.data()), std::ssize(bytes)).flush();
    return at;
  }

  void add(const trace::SampleResult &result) { results_ << encode(result) << '\n' << std::flush; }

private:
  static constexpr std::size_t kIdWidth = 20;

  std::ofstream results_;
  std::ofstream running_;
  std::ofstream data_;
};

} // namespace cuopt::gpu
