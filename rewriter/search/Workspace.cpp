#include "rewriter/search/Workspace.h"

#include "rewriter/support/Errors.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/STLExtras.h>

namespace cuopt {

Workspace::Workspace(const Project &project, int arch,
                     const std::function<void(std::size_t)> &requireCompiles)
    : project_(project), arch_(arch) {
  std::vector<std::size_t> cuda;
  llvm::copy_if(project.related, std::back_inserter(cuda),
                [&](std::size_t index) { return project.commands[index].isCuda; });
  progress("Reading " + counted(cuda.size(), "CUDA source"));
  std::vector<ParseResult> results(cuda.size());
  inParallel(cuda.size(), [&](std::size_t at) { results[at] = parse(cuda[at], {}); });

  for (const auto &[index, result] : llvm::zip(cuda, results)) {
    const std::string source = displayPath(project.commands[index].source);
    if (result.unit) {
      if (project.libraryUnits.contains(index))
        surroundings_.libraryUnits.insert(units_.size());
      commands_.push_back(index);
      units_.push_back(result.unit);
      Overlay read = userFiles(*result.unit);
      const auto paths = llvm::make_first_range(read);
      files_.emplace_back(paths.begin(), paths.end());
      originals_.merge(read);
    } else if (!project.readsGivenFile(index)) {
      warn(source + " cannot be analysed, so what it mentions stays as it is: " +
           firstError(result.diagnostics));
      surroundings_.frozenFiles.insert(project.reach[index].begin(), project.reach[index].end());
    } else {
      requireCompiles(index);
      throw UserError(source +
                      " compiles with nvcc, but Clang cannot analyse it; leave it out, or "
                      "guard the code below with #ifndef __clang__\n" +
                      result.diagnostics);
    }
  }
  for (const auto &[file, identifiers] : project.identifiers)
    if (!originals_.contains(file))
      surroundings_.identifiers.insert(identifiers.begin(), identifiers.end());
  for (const std::string &file : llvm::make_first_range(originals_))
    if (project.generatedFolder && isInside(file, *project.generatedFolder))
      surroundings_.frozenFiles.insert(file);
  analyseUnits();
}

ParseResult Workspace::parse(std::size_t index, const Overlay &changes) const {
  const CompileCommand &command = project_.commands[index];
  ParseRequest request{command.source, command.languageFlags, project_.toolkit.root,
                       supportFolder() / "clang", arch_};
  for (const auto &[flag, path] : command.pathFlags)
    request.flags.insert(request.flags.end(), {flag, path});
  for (const fs::path &folder : project_.toolkit.includeFolders)
    request.flags.insert(request.flags.end(), {"-isystem", folder});
  return parseUnit(request, changes);
}

void Workspace::analyseUnits() {
  program_ = analyse(units_, surroundings_);
  kernels_ = describeKernels(*program_);
}

const KernelInfo &Workspace::kernel(const KernelId &id) const {
  const auto found = std::ranges::find(kernels_, id, &KernelInfo::id);
  if (found == kernels_.end())
    throw std::logic_error("an edit lost the kernel " + id.name);
  return *found;
}

std::vector<std::set<fs::path>> Workspace::filesByCommand() const {
  std::vector<std::set<fs::path>> files = project_.reach;
  for (const auto &[command, read] : llvm::zip(commands_, files_))
    files[command].insert(read.begin(), read.end());
  return files;
}

bool Workspace::isRequested(const KernelInfo &kernel) const {
  return llvm::any_of(llvm::zip(commands_, files_), [&](const auto &unit) {
    const auto &[command, read] = unit;
    return read.contains(kernel.id.file) &&
           (project_.given.contains(kernel.id.file) ||
            project_.given.contains(realPath(project_.commands[command].source)));
  });
}

std::optional<Overlay> Workspace::with(const std::vector<Edit> &edits) const {
  std::map<std::string, std::vector<Edit>> byFile;
  for (const Edit &edit : edits)
    byFile[edit.file].push_back(edit);
  Overlay result = changes_;
  for (const auto &[file, list] : byFile) {
    const auto text =
        applyEdits(changes_.contains(file) ? changes_.at(file) : originals_.at(file), list);
    if (!text)
      return std::nullopt;
    result[file] = *text;
  }
  return result;
}

std::optional<std::string> Workspace::accept(const Overlay &changes) {
  std::vector<ParseResult> results(units_.size());
  inParallel(units_.size(), [&](std::size_t unit) {
    const bool stale = llvm::any_of(changes, [&](const auto &file) {
      return files_[unit].contains(file.first) &&
             (!changes_.contains(file.first) || changes_.at(file.first) != file.second);
    });
    results[unit] = stale ? parse(commands_[unit], changes) : ParseResult{units_[unit]};
  });
  for (const ParseResult &result : results)
    if (!result.unit)
      return firstError(result.diagnostics);
  llvm::transform(results, units_.begin(), std::mem_fn(&ParseResult::unit));
  changes_ = changes;
  analyseUnits();
  return std::nullopt;
}

} // namespace cuopt
