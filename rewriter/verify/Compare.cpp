#include "rewriter/verify/Compare.h"

#include "rewriter/build/Resources.h"
#include "rewriter/verify/CompareValues.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

std::string exitOf(const Trace &run) {
  return "exit status " + std::to_string(run.status) +
         (run.lastOutput.empty() ? "" : ": " + run.lastOutput);
}

std::size_t largestInput(const Trace &run, const std::string &kernel) {
  std::size_t largest = 0;
  for (const auto &[buffer, binding] : run.bindings)
    if (binding.first == kernel && run.bufferSizes.contains(buffer))
      largest = std::max(largest, run.bufferSizes.at(buffer));
  return largest;
}

} // namespace

std::string_view nameOf(Verdict verdict) {
  static constexpr std::array kNames{"identical", "within-tolerance", "unverified", "different"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::optional<std::string> whyUnusable(std::span<const Trace> runs) {
  for (const Trace &run : runs) {
    if (run.timedOut)
      return "the program ran past the time limit; give it a smaller input with --run-args, or "
             "raise --timeout";
    if (!run.unsupported.empty())
      return "the verifier does not support " + *run.unsupported.begin();
    if (run.costs.empty() && run.failures.empty() && run.status < 128)
      return "the program launched no kernel (" + exitOf(run) +
             "); give its arguments with --run-args, and start in the folder that holds its inputs";
    if (!run.complete)
      return "the program ended abnormally (" + exitOf(run) + ")";
    if (run.status != runs[0].status)
      return "the program's exit status varies from run to run";
  }
  return std::nullopt;
}

Comparison::Comparison(std::span<const Trace> before, const Trace &after,
                       const Expectations &expectations)
    : before_(before), after_(after), expectations_(expectations) {
  if (const auto reason = whyUnusable(before))
    overall_ = {Verdict::Unverified, *reason};
  else
    compareOutcomes();
  if (overall_.verdict == Verdict::Identical)
    compareObservations();
}

void Comparison::compareOutcomes() {
  if (!after_.unsupported.empty() || after_.timedOut) {
    overall_ = {Verdict::Unverified, "after the change, " + *whyUnusable({&after_, 1})};
    return;
  }
  for (const auto &[kernel, why] : after_.failures)
    if (!before_[0].failures.contains(kernel))
      overall_.merge(
          {Verdict::Different, (kernel.empty() ? "a kernel" : nameIn(kernel)) + " failed: " + why});
  if (after_.status != before_[0].status || !after_.complete)
    overall_.merge({Verdict::Different, "the program ended with " + exitOf(after_)});
}

// Conversions add buffers and kernels of their own, and the relaid buffers hold other bytes.
bool Comparison::isComparable(const Observation &seen) const {
  return seen.kernel.empty() || expectations_.relaid.empty() ||
         (!expectations_.relaid.contains(seen.kernel) && before_[0].costs.contains(seen.kernel));
}

std::vector<std::string> Comparison::keysOf(const Trace &trace) const {
  std::vector<std::string> keys;
  std::map<std::string, int> counts;
  for (const Observation &seen : trace.observations) {
    const bool byBuffer = !seen.kernel.empty() && expectations_.relaid.empty();
    const std::string stem =
        llvm::formatv("{0}/{1}/{2}/", seen.kernel, seen.launch, byBuffer ? seen.buffer : 0);
    keys.push_back(stem + std::to_string(counts[stem]++));
  }
  return keys;
}

BufferInfo Comparison::describe(const Observation &seen) const {
  const Trace &trace = before_[0];
  std::vector<BufferInfo> views;
  if (const auto symbol = trace.variables.find(seen.buffer);
      symbol != trace.variables.end() && expectations_.variables.contains(symbol->second))
    views.push_back(expectations_.variables.at(symbol->second));
  for (const auto &[buffer, binding] : llvm::make_range(trace.bindings.equal_range(seen.buffer)))
    if (const auto found = expectations_.parameters.find(binding.first);
        found != expectations_.parameters.end() && binding.second < found->second.size())
      views.insert(binding.first == seen.kernel ? views.begin() : views.end(),
                   found->second[binding.second]);
  BufferInfo info{"a buffer"};
  if (!views.empty())
    info.name = "'" + views[0].name + "'";
  if (!views.empty() && llvm::all_equal(llvm::map_range(views, std::mem_fn(&BufferInfo::type))))
    info.type = views[0].type;
  info.name +=
      seen.kernel.empty()
          ? ", as copied to the host,"
          : llvm::formatv(" after launch {0} of {1}", seen.launch, nameIn(seen.kernel)).str();
  return info;
}

void Comparison::compareObservations() {
  const auto index = [&](const Trace &trace) {
    std::map<std::string, const Observation *> byKey;
    for (const auto &[key, seen] : llvm::zip(keysOf(trace), trace.observations))
      if (isComparable(seen))
        byKey[key] = &seen;
    return byKey;
  };
  std::vector<std::map<std::string, const Observation *>> references;
  for (const Trace &run : before_)
    references.push_back(index(run));
  const auto actual = index(after_);

  // By buffer, the length of the longest reordered sum that its values may depend on.
  std::map<int, std::uint64_t> reorderedTerms;
  for (const auto &[key, seen] : llvm::zip(keysOf(before_[0]), before_[0].observations)) {
    std::uint64_t &terms = reorderedTerms[seen.buffer];
    if (expectations_.reordered.contains(seen.kernel))
      terms = std::max(terms, longestSum(before_[0].threads.at(seen.kernel),
                                         largestInput(before_[0], seen.kernel), seen.size));
    for (const auto &[input, binding] : before_[0].bindings)
      if (binding.first == seen.kernel)
        terms = std::max(terms, reorderedTerms[input]);
    std::optional<Judgement> &result = results_.emplace_back();
    if (!isComparable(seen))
      continue;
    std::vector<const Observation *> expected;
    for (const auto &reference : references)
      if (reference.contains(key))
        expected.push_back(reference.at(key));
    const BufferInfo buffer = describe(seen);
    if (expected.size() < references.size())
      result = {Verdict::Unverified, "appears in only some runs of the original"};
    else if (!actual.contains(key))
      result = {Verdict::Different, "is no longer written"};
    else
      result = compareValues(expected, *actual.at(key), buffer.type, terms);
    result->reason = buffer.name + " " + result->reason;
    if (result->verdict == Verdict::Different)
      overall_.merge(*result);
  }
  const bool steady = llvm::all_of(
      references, [&](const auto &each) { return each.size() == references[0].size(); });
  for (const auto &[key, seen] : actual)
    if (steady && llvm::none_of(references, [&](const auto &each) { return each.contains(key); }))
      overall_.merge(
          {Verdict::Different, describe(*seen).name + " is written only after the change"});
}

std::optional<Judgement> Comparison::ofKernel(const std::string &kernel) const {
  const Trace &trace = before_[0];
  if (overall_.verdict != Verdict::Identical)
    return overall_;
  for (const std::string &culprit : {kernel, std::string()})
    if (trace.failures.contains(culprit))
      return Judgement{Verdict::Unverified,
                       "a launch fails in the original too: " + trace.failures.at(culprit)};
  if (!trace.costs.contains(kernel))
    return std::nullopt;
  // The evidence is all that was seen of the buffers that the kernel wrote, from then on. Where
  // their layout changed, it is all that reached the host from then on.
  const bool relaid = expectations_.relaid.contains(kernel);
  std::set<int> written;
  std::optional<Judgement> judgement;
  for (const auto &[seen, result] : llvm::zip(trace.observations, results_)) {
    if (seen.kernel == kernel)
      written.insert(seen.buffer);
    if (!result || !(written.contains(seen.buffer) || (relaid && !written.empty())))
      continue;
    judgement = judgement.value_or(Judgement{});
    judgement->merge(*result);
  }
  return judgement.value_or(
      Judgement{Verdict::Unverified,
                written.empty() ? kChangedNoMemory : "the kernel's results never reach the host"});
}

} // namespace cuopt
