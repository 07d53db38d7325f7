#pragma once

#include "passes/Candidate.h"
#include "rewriter/verify/Trace.h"

#include <span>

namespace cuopt {

/// From best to worst.
enum class Verdict { Identical, WithinTolerance, Unverified, Different };

std::string_view nameOf(Verdict verdict);

inline constexpr const char *kChangedNoMemory = "the kernel changed no memory in this run";

struct Judgement {
  Verdict verdict = Verdict::Identical;
  std::string reason;

  /// Keeps the worse of the two.
  void merge(const Judgement &other) {
    if (other.verdict > verdict)
      *this = other;
  }
};

/// What the comparison needs to know of the source and the edit. Kernels go by their signature.
struct Expectations {
  std::map<std::string, std::vector<BufferInfo>> parameters;
  std::map<std::string, BufferInfo> variables;
  /// Kernels whose floating-point sums now run in another order.
  std::set<std::string> reordered;
  /// Kernels whose buffers have another layout on the device.
  std::set<std::string> relaid;
};

/// Compares a run of an edited program with two or more runs of the program before the edit.
/// Those show which results vary by themselves.
class Comparison {
public:
  Comparison(std::span<const Trace> before, const Trace &after, const Expectations &expectations);

  /// Different if any result differs, and unverified if nothing could be compared.
  const Judgement &overall() const { return overall_; }
  /// Nothing if the kernel never ran. Never better than overall().
  std::optional<Judgement> ofKernel(const std::string &kernel) const;

private:
  void compareOutcomes();
  void compareObservations();
  std::vector<std::string> keysOf(const Trace &trace) const;
  bool isComparable(const Observation &seen) const;
  BufferInfo describe(const Observation &seen) const;

  std::span<const Trace> before_;
  const Trace &after_;
  const Expectations &expectations_;
  Judgement overall_;
  /// For each observation of the first run before the edit; nothing if it was not compared.
  std::vector<std::optional<Judgement>> results_;
};

/// Why these runs cannot serve as a reference, if they cannot.
std::optional<std::string> whyUnusable(std::span<const Trace> runs);

} // namespace cuopt
