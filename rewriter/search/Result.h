#pragma once

#include "rewriter/search/Meter.h"

namespace cuopt {

struct Change {
  std::string pass;
  std::string summary;
  std::vector<std::string> preconditions;
};

struct Decline {
  std::string pass;
  std::string reason;
  /// False if the pass merely found nothing of its kind.
  bool notable = true;
};

template <typename T> struct BeforeAndAfter {
  T before;
  T after;
};

struct KernelResult {
  KernelId id;
  unsigned line = 0;
  std::vector<Change> changes;
  std::vector<Decline> declines;
  /// Of the changes; without any, of the last candidate that was run.
  Judgement judgement{Verdict::Unverified};
  std::optional<BeforeAndAfter<Footprint>> footprint;
  /// Present if the kernel ran.
  std::optional<BeforeAndAfter<Spending>> spending;
};

/// All that a run of the tool found.
struct Result {
  int arch = 0;
  /// Where the programs ran, if they did.
  std::optional<Device> device;
  std::string gpuName;
  std::vector<KernelResult> kernels;
  /// Of all kernels, changed or not, conversions included.
  std::optional<BeforeAndAfter<Spending>> spending;
  /// The changed files.
  std::map<std::string, BeforeAndAfter<std::string>> files;

  bool isTimed() const { return device == Device::Gpu; }
  /// The worst verdict of a changed kernel; unverified if there is none.
  Verdict verdict() const;
};

} // namespace cuopt
