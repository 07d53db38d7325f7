#include "rewriter/report/Report.h"
#include "rewriter/search/Choice.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace cuopt {
namespace {

using Row = std::vector<std::string>;

std::string layOut(const std::vector<Row> &rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row &row : rows)
    for (const auto &[width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  std::string text;
  for (const Row &row : rows) {
    std::string line;
    for (const auto &[width, cell] : llvm::zip(widths, row))
      line += cell + std::string(width - cell.size() + 2, ' ');
    text += llvm::StringRef(line).rtrim().str() + '\n';
  }
  return text;
}

template <typename T, typename Get>
std::string beforeAndAfter(const std::optional<BeforeAndAfter<T>> &both, Get get,
                           const char *unit = "") {
  if (!both)
    return "-";
  const std::string before = std::to_string(get(both->before)) + unit;
  const std::string after = std::to_string(get(both->after)) + unit;
  return before == after ? before : before + " -> " + after;
}

std::string speedupOf(const BeforeAndAfter<Spending> &spending) {
  return llvm::formatv(
      "{0:f2}x +-{1:f0}%", speedup(spending.before.time, spending.after.time),
      std::ceil(50 * (spending.before.time.noise() + spending.after.time.noise())));
}

std::string passesOf(const std::vector<Change> &changes) {
  return llvm::join(llvm::map_range(changes, std::mem_fn(&Change::pass)), ", ");
}

Row rowOf(const Result &result, const KernelResult &kernel) {
  const bool changed = !kernel.changes.empty();
  const bool sized = kernel.footprint && kernel.footprint->before.blockSizeKnown;
  Row row{
      kernel.id.name,
      changed ? passesOf(kernel.changes) : "-",
      beforeAndAfter(kernel.footprint,
                     [](const Footprint &each) { return each.resources.registers; }),
      beforeAndAfter(kernel.footprint, [](const Footprint &each) { return each.resources.spills; }),
      sized ? beforeAndAfter(
                  kernel.footprint,
                  [](const Footprint &each) { return std::lround(100 * each.occupancy); }, "%")
            : "-",
      changed ? std::string(nameOf(kernel.judgement.verdict)) : "-"};
  if (result.device == Device::Cpu)
    for (const auto count : {&trace::Cost::sectors, &trace::Cost::barriers, &trace::Cost::atomics})
      row.push_back(beforeAndAfter(kernel.spending,
                                   [&](const Spending &each) { return each.counts.*count; }));
  else
    row.push_back(changed && kernel.spending ? speedupOf(*kernel.spending) : "-");
  return row;
}

std::string tableOf(const Result &result) {
  std::vector<Row> rows{{"kernel", "changes", "registers", "spills", "occupancy", "verdict"}};
  llvm::append_range(rows[0], result.device == Device::Cpu ? Row{"sectors", "barriers", "atomics"}
                                                           : Row{"speedup"});
  for (const KernelResult &kernel : result.kernels)
    rows.push_back(rowOf(result, kernel));
  return layOut(rows);
}

bool isNotable(const Decline &decline) { return decline.kind != Decline::NothingFound; }

/// What the verdicts and the search do not cover.
std::string caveatsOf(const Result &result) {
  std::string text;
  for (const RunResult &run : result.runs) {
    const std::string command =
        llvm::StringRef(run.program + ' ' + llvm::join(run.arguments, " ")).rtrim().str();
    if (run.problem)
      text +=
          llvm::formatv("  '{0}' gave no evidence: {1}\n", command, withShortPaths(*run.problem));
    else if (run.status != 0)
      text += llvm::formatv("  '{0}' exits with status {1}, before any change too\n", command,
                            *run.status);
  }
  for (const KernelResult &kernel : result.kernels)
    if (!kernel.instancesNotRun.empty())
      text += llvm::formatv("  changed with the template, but never run: {0}\n",
                            llvm::join(kernel.instancesNotRun, ", "));
  for (const KernelResult &kernel : result.kernels)
    if (const auto &gain = kernel.reorderGain)
      text += llvm::formatv("  {0}: --fp=reorder would make it a further {1:f2}x faster, by {2}\n",
                            kernel.id.name, gain->speedup, passesOf(gain->changes));
  for (const KernelResult &kernel : result.kernels)
    if (kernel.madeUpInputs)
      text += llvm::formatv("  {0} changes no memory on the program's data, so it was also "
                            "compared on made-up numbers\n",
                            kernel.id.name);
  Words cutOff;
  for (const KernelResult &kernel : result.kernels)
    if (kernel.cutOff)
      cutOff.push_back(kernel.id.name);
  if (!cutOff.empty())
    text += llvm::formatv("  the budget left variants of {0} untried; raise --budget\n",
                          llvm::join(cutOff, ", "));
  return text.empty() ? text : "\nNotes:\n" + text;
}

std::string reasonsOf(const Result &result) {
  std::string text;
  // Without a GPU nearly every kernel has these, so they get one line a pass.
  std::map<std::string, Words> untimed;
  for (const KernelResult &kernel : result.kernels) {
    std::set<std::string> said;
    for (const Decline &decline : kernel.declines) {
      if (!isNotable(decline) || !said.insert(decline.reason).second)
        continue;
      if (result.kernels.size() > 1 && decline.reason.ends_with(kOnlyGpuCanTell)) {
        untimed[decline.pass].push_back(kernel.id.name);
        continue;
      }
      // A reason that several passes give, such as a race, is about the kernel.
      const bool shared = std::ranges::count(kernel.declines, decline.reason, &Decline::reason) > 1;
      text += llvm::formatv("  {0}: {1}{2}\n", kernel.id.name, shared ? "" : decline.pass + ": ",
                            withShortPaths(decline.reason));
    }
    if (kernel.changes.empty() && llvm::none_of(kernel.declines, isNotable))
      text +=
          llvm::formatv("  {0}: nothing in it that the chosen passes rewrite\n", kernel.id.name);
  }
  for (const auto &[pass, kernels] : untimed)
    text += llvm::formatv("  {0}: {1}: {2}\n", llvm::join(kernels, ", "), pass, kOnlyGpuCanTell);
  return text.empty() ? text : "\nLeft alone:\n" + text;
}

std::string totalOf(const Result &result) {
  const auto changed = llvm::count_if(
      result.kernels, [](const KernelResult &each) { return !each.changes.empty(); });
  if (changed == 0)
    return "No changes.";
  const std::string head = llvm::formatv("{0} of {1} changed for sm_{2}: {3}", changed,
                                         counted(result.kernels.size(), "kernel"), result.arch,
                                         nameOf(result.verdict()));
  if (result.isTimed())
    return llvm::formatv("{0}. All kernels together: {1} on {2}.", head,
                         speedupOf(*result.spending), result.gpuName);
  return head + (result.device ? " on the CPU executor. A speedup needs a GPU." : ".");
}

} // namespace

std::string withShortPaths(const std::string &message) {
  const fs::path here = fs::current_path();
  return here.has_relative_path() ? replaceAll(message, here.string() + '/', "") : message;
}

std::string summaryOf(const Result &result) {
  if (result.kernels.empty())
    return "No kernels found.\n";
  const std::size_t missed = result.unverifiedChanges();
  const std::string unverified =
      missed ? " Left out as unverified: " + counted(missed, "change") + "." : "";
  const std::optional<double> gain = result.reorderGain();
  const std::string reorder =
      gain ? llvm::formatv(" --fp=reorder would give a further {0:f2}x.", *gain).str() : "";
  return tableOf(result) + reasonsOf(result) + caveatsOf(result) + '\n' + totalOf(result) +
         unverified + reorder + '\n';
}

} // namespace cuopt
