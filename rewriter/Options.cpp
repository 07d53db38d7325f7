#include "rewriter/Options.h"

#include "passes/Passes.h"
#include "rewriter/support/Errors.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>

#include <unistd.h>

#include <regex>

namespace cuopt {
namespace {

namespace cl = llvm::cl;

constexpr const char *kOverview = R"(rewrites CUDA kernels to be faster, and checks the results

  cuopt-rewrite src/*.cu -p build            print the patch and a table; change nothing
  cuopt-rewrite src/*.cu -p build --fix      apply the changes that verified
  cuopt-rewrite app.cu -- -O3 -Iinclude      give nvcc's flags instead of a build folder
)";

std::set<std::string> selectPasses(const Words &names) {
  Words known;
  for (const Pass &pass : allPasses())
    known.emplace_back(pass.name);
  std::set<std::string> selected;
  std::set<std::string> excluded;
  for (llvm::StringRef name : names) {
    const bool exclude = name.consume_front("-");
    if (!llvm::is_contained(known, name))
      throw UserError("there is no pass '" + name.str() + "'; choose from " +
                      llvm::join(known, ", "));
    (exclude ? excluded : selected).insert(name.str());
  }
  if (selected.empty())
    selected.insert(known.begin(), known.end());
  std::erase_if(selected, [&](const std::string &name) { return excluded.contains(name); });
  return selected;
}

int parseArch(llvm::StringRef text) {
  int arch = 0;
  llvm::StringRef number = text;
  if (!number.consume_front("sm_") || number.rtrim("af").getAsInteger(10, arch))
    throw UserError("--arch=" + text.str() + " names no architecture; write it as in --arch=sm_90");
  return arch;
}

/// The cache takes a folder that it cannot write for a miss, so a named one is checked here.
void requireCacheFolder(const std::string &given) {
  // A shell leaves the ~ of --cache=~/x alone, and a folder of that name is a trap to remove.
  if (given.starts_with('~'))
    throw UserError("--cache=" + given + " is not expanded; write $HOME in place of ~");
  fs::path existing = realPath(given);
  std::error_code error;
  while (!fs::exists(existing, error) && existing.has_relative_path())
    existing = existing.parent_path();
  if (!fs::is_directory(existing, error) || access(existing.c_str(), W_OK | X_OK) != 0)
    throw UserError("cannot keep the cache in " + given +
                    "; name a writable folder, or use --cache=off");
}

fs::path cacheFolderFor(const std::string &given) {
  if (given == "off")
    return {};
  if (!given.empty()) {
    requireCacheFolder(given);
    return given;
  }
  for (const auto &[variable, below] :
       {std::pair{"XDG_CACHE_HOME", "cuopt-rewrite"}, {"HOME", ".cache/cuopt-rewrite"}})
    if (const char *folder = std::getenv(variable); folder && *folder == '/')
      return fs::path(folder) / below;
  return {};
}

void requireWritable(const std::string &file) {
  const fs::path path = realPath(file);
  // As in `--diff *.cu`, where the option takes the first source for its value.
  static const std::regex source(
      R"(\.(cuh?|c|cc|cpp|cxx|h|hh|hpp|hxx|inl)$|^(compile_commands\.json|CMakeLists\.txt)$)");
  if (!file.empty() && std::regex_search(path.filename().string(), source))
    throw UserError("will not write over " + file +
                    "; name the output as in --diff=fix.patch or --report=report.json");
  if (!file.empty() && (!fs::is_directory(path.parent_path()) || fs::is_directory(path)))
    throw UserError("cannot write " + file + "; name a file in a folder that exists");
}

} // namespace

Options parseOptions(int argc, const char *const *argv) {
  cl::ResetCommandLineParser();
  cl::OptionCategory own("Options");
  const cl::cat ours(own);
  const cl::list<std::string> files(cl::Positional, cl::desc("FILE... [-- NVCC_FLAGS...]"), ours);
  const cl::opt<std::string> build("p", cl::value_desc("folder"), ours,
                                   cl::desc("The folder with compile_commands.json"));
  const cl::list<std::string> targets("target", cl::value_desc("name"), ours,
                                      cl::desc("Run only this executable; may be repeated"));
  cl::opt<bool> fix("fix", ours, cl::desc("Apply the changes that verified"));
  const cl::alias inPlace("i", cl::aliasopt(fix), cl::desc("Same as --fix"), cl::NotHidden);
  const cl::opt<bool> check("check", ours, cl::desc("Exit with 1 if a change is available"));
  const cl::list<std::string> passes("passes", cl::CommaSeparated, cl::value_desc("a,b|-a"), ours,
                                     cl::desc("Only these passes, or all but these"));
  const cl::opt<std::string> arch(
      "arch", cl::value_desc("sm_90"), ours,
      cl::desc("Default: the GPU present, else the build's, else nvcc's"));
  const cl::opt<VerifyMode> verify(
      "verify", cl::init(VerifyMode::Auto), ours, cl::desc("Where to run both versions"),
      cl::values(clEnumValN(VerifyMode::Auto, "auto", "On the GPU if there is one, else the CPU"),
                 clEnumValN(VerifyMode::Gpu, "gpu", "Compare and time on the GPU"),
                 clEnumValN(VerifyMode::Cpu, "cpu", "Compare and count on the CPU executor"),
                 clEnumValN(VerifyMode::Off, "off", "Offer all legal changes, unverified")));
  const cl::list<std::string> runArgs(
      "run-args", cl::value_desc("'...'"), ours,
      cl::desc("The program's arguments; repeat for several workloads"));
  const cl::opt<unsigned> timeout(
      "timeout", cl::init(120), cl::value_desc("seconds"), ours,
      cl::desc("The time limit of one run of the program (default 120)"));
  const cl::opt<unsigned> budget(
      "budget", cl::value_desc("seconds"), ours,
      cl::desc("Start no new candidates after this time (default 60 on a GPU)"));
  const cl::opt<std::string> launcher("launcher", cl::value_desc("'srun --gpus=1'"), ours,
                                      cl::desc("A command to put before each run of the program"));
  const cl::opt<std::string> scratch(
      "scratch", cl::value_desc("folder"), ours,
      cl::desc("Where to build (default TMPDIR; with --launcher, the working folder)"));
  const cl::opt<std::string> cache(
      "cache", cl::value_desc("folder|off"), ours,
      cl::desc("Where to keep compiled candidates (default ~/.cache/cuopt-rewrite)"));
  enum class Fp { Exact, Reorder };
  const cl::opt<Fp> fp(
      "fp", cl::init(Fp::Exact), ours, cl::desc("Floating-point order"),
      cl::values(clEnumValN(Fp::Exact, "exact", "Reproducible results keep their bits"),
                 clEnumValN(Fp::Reorder, "reorder", "Sums may be reordered")));
  const cl::opt<std::string> report("report", cl::value_desc("file.json"), ours,
                                    cl::desc("Write the report"));
  const cl::opt<std::string> diff("diff", cl::value_desc("file.patch"), ours,
                                  cl::desc("Write the patch"));
  cl::HideUnrelatedOptions(own);
  cl::SetVersionPrinter([](llvm::raw_ostream &out) { out << "cuopt-rewrite " CUOPT_VERSION "\n"; });

  const auto *end = argv + argc;
  const auto *dashes = std::find(argv, end, std::string_view("--"));
  if (!cl::ParseCommandLineOptions(static_cast<int>(dashes - argv), argv, kOverview, &llvm::errs()))
    throw UserError("see cuopt-rewrite --help");

  Options options{.files = {files.begin(), files.end()},
                  .buildDirectory = build,
                  .nvccFlags = {dashes + (dashes != end), end},
                  .targets = {targets.begin(), targets.end()},
                  .passes = selectPasses({passes.begin(), passes.end()}),
                  .arch = arch.getNumOccurrences() ? std::optional(parseArch(arch)) : std::nullopt,
                  .verify = verify,
                  .timeLimit = std::chrono::seconds(timeout.getValue()),
                  .launcher = splitWords(launcher),
                  .scratchParent = scratch.getValue(),
                  .cacheFolder = cacheFolderFor(cache),
                  .reorderFloats = fp == Fp::Reorder,
                  .fix = fix,
                  .check = check,
                  .reportFile = report,
                  .diffFile = diff};
  for (const std::string &line : runArgs)
    options.workloads.push_back(splitWords(line));
  if (options.workloads.empty())
    options.workloads.emplace_back();
  if (budget.getNumOccurrences())
    options.budget = std::chrono::seconds(budget.getValue());
  // A cluster's nodes share the working folder, but each has its own temporary one.
  if (options.scratchParent.empty() && !options.launcher.empty())
    options.scratchParent = fs::current_path();
  requireWritable(options.reportFile);
  requireWritable(options.diffFile);
  if (options.files.empty())
    throw UserError("no source files; try cuopt-rewrite src/*.cu -p build, or --help");
  if (!options.buildDirectory.empty() && !options.nvccFlags.empty())
    throw UserError("both -p and flags after -- were given; use one of the two");
  if (timeout == 0)
    throw UserError("--timeout must be at least 1 second");

  return options;
}

} // namespace cuopt
