#include "rewriter/build/Builder.h"

#include "rewriter/build/Mirror.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/StringExtras.h>

namespace cuopt {
namespace {

constexpr std::chrono::minutes kCompileLimit{20};

/// An include by absolute path would pass the mirror by, and the old code would be verified.
std::optional<std::string> bypassedFile(const fs::path &dependencies, const Overlay &changes,
                                        const fs::path &directory) {
  const std::string text = readFile(dependencies).value_or("");
  std::set<fs::path> names;
  for (const auto &[path, contents] : changes)
    names.insert(fs::path(path).filename());
  // Make's syntax escapes only spaces; a quote is part of the name.
  const std::string escaped =
      replaceAll(replaceAll(replaceAll(text, "\\\n", " "), "'", "\\'"), "\"", "\\\"");
  for (const std::string &word : splitWords(escaped))
    if (names.contains(fs::path(word).filename()) && changes.contains(realPath(word, directory)))
      return word;
  return std::nullopt;
}

std::set<std::string> signaturesIn(const ResourceTable &table) {
  std::set<std::string> signatures;
  for (const auto &[arch, kernels] : table)
    for (const auto &[signature, resources] : kernels)
      signatures.insert(signature);
  return signatures;
}

bool isCudaRuntime(llvm::StringRef flag) {
  return flag.starts_with("-l") && (flag.contains("cudart") || flag.contains("cudadevrt"));
}

} // namespace

Builder::Builder(const Project &project, const Scratch &scratch, int arch,
                 std::vector<std::set<fs::path>> files)
    : project_(project), scratch_(scratch), arch_(arch), files_(std::move(files)) {}

// Machine code for the GPU and for ptxas's report, and PTX for the CPU executor.
Words Builder::targetFlags() const {
  std::string arch = std::to_string(arch_);
  // Code written for sm_90a does not compile for sm_90.
  const auto asksForFeatures = [&](const CompileCommand &command) {
    return llvm::StringRef(llvm::join(command.archFlags, " ")).contains("_" + arch + "a");
  };
  if (llvm::any_of(project_.commands, asksForFeatures))
    arch += 'a';
  return {"-gencode", "arch=compute_" + arch + ",code=[compute_" + arch + ",sm_" + arch + "]",
          "--no-compress"};
}

Finished Builder::runTool(const Words &words, const fs::path &directory,
                          const fs::path &folder) const {
  return run({words,
              fs::is_directory(directory) ? directory : scratch_.path(),
              {{"TMPDIR", folder}},
              kCompileLimit});
}

const Builder::Object &Builder::compile(std::size_t command, const Overlay &changes, For whom) {
  Overlay relevant = changes;
  std::erase_if(relevant, [&](const auto &file) { return !files_[command].contains(file.first); });
  std::unique_lock lock(mutex_);
  std::shared_future<Object> &slot = objects_[{command, relevant, whom}];
  if (!slot.valid())
    slot = std::async(std::launch::deferred,
                      [=, this] { return compileNow(command, relevant, whom); });
  const std::shared_future<Object> object = slot;
  lock.unlock();
  return object.get();
}

Builder::Object Builder::compileNow(std::size_t index, const Overlay &changes, For whom) {
  const CompileCommand &command = project_.commands[index];
  const fs::path folder = scratch_.newFolder("compile");
  const Mirror mirror(folder / "tree", changes, files_[index]);
  Object object{folder / ("unit" + std::to_string(index) + ".o")};
  Words words{command.compiler};
  llvm::append_range(words, command.flags);
  for (const auto &[flag, path] : command.pathFlags) {
    const bool holdsOurs =
        llvm::any_of(files_[index], [&](const fs::path &file) { return isInside(file, path); });
    words.insert(words.end(), {flag, holdsOurs ? mirror(path) : path});
  }
  if (command.isCuda) {
    llvm::append_range(words, whom == For::Target ? targetFlags() : command.archFlags);
    words.insert(words.end(), {"-Xptxas", "-v", command.relocatable ? "-rdc=true" : "-rdc=false"});
  }
  if (!changes.empty()) {
    words.insert(words.end(), {"-MD", "-MF", folder / "dependencies"});
    // __FILE__ must not lead into the mirror.
    const std::string map = "-fmacro-prefix-map=" + (folder / "tree").string() + '=';
    words.push_back(command.usesNvcc() ? "-Xcompiler=\"" + map + '"' : map);
  }
  words.insert(words.end(), {"-c", mirror(command.source), "-o", object.file});
  const Finished finished = runTool(words, command.directory, folder);
  if (finished.status != 0)
    object.error = replaceAll(finished.output, (folder / "tree").string(), "");
  else if (const auto file = bypassedFile(folder / "dependencies", changes, command.directory))
    object.error =
        "error: " + *file + " is included by its absolute path, so a changed copy cannot be built";
  const ResourceTable table = parsePtxasLog(finished.output);
  object.renaming =
      matchKernels(signaturesIn(changes.empty() ? table : compile(index, {}, whom).resources),
                   signaturesIn(table));
  for (const auto &[arch, kernels] : table)
    for (const auto &[signature, resources] : kernels)
      object.resources[arch][object.renaming.at(signature)] = resources;
  fs::remove_all(folder / "tree");
  return object;
}

Renaming Builder::renaming(const Executable &executable, const Overlay &changes) {
  Renaming all;
  for (const std::size_t unit : executable.units())
    all.merge(Renaming(compile(unit, changes).renaming));
  return all;
}

fs::path Builder::link(const Executable &executable, const Overlay &changes, Device device) {
  const fs::path folder = scratch_.newFolder("link");
  const auto runOrThrow = [&](const Words &words) {
    if (const Finished finished = runTool(words, folder, folder); finished.status != 0)
      throw BuildError(finished.output);
  };
  const auto objectsOf = [&](const std::vector<std::size_t> &units) {
    Words files;
    for (const std::size_t unit : units) {
      const Object &object = compile(unit, changes);
      if (object.error)
        throw BuildError(*object.error);
      files.push_back(object.file);
    }
    return files;
  };
  Words words{project_.toolkit.nvcc};
  llvm::append_range(words, targetFlags());
  std::set<std::string> hostCompiler;
  for (const std::size_t unit : executable.units())
    for (const std::string &flag : project_.commands[unit].flags)
      if (flag.starts_with("-ccbin") && hostCompiler.empty())
        hostCompiler.insert(flag);
  llvm::append_range(words, hostCompiler);
  llvm::append_range(words, objectsOf(executable.objects));
  for (const auto &[number, members] : llvm::enumerate(executable.archives)) {
    const fs::path archive = folder / ("libpart" + std::to_string(number) + ".a");
    Words pack{"ar", "qcs", archive};
    llvm::append_range(pack, objectsOf(members));
    runOrThrow(pack);
    words.push_back(archive);
  }
  // Without a CUDA runtime to link, nvcc leaves out the device link too.
  if (device == Device::Cpu && llvm::any_of(executable.units(), [&](std::size_t unit) {
        return project_.commands[unit].relocatable;
      })) {
    Words deviceLink = words;
    deviceLink.insert(deviceLink.end(), {"-dlink", "-o", "device.o"});
    runOrThrow(deviceLink);
    words.emplace_back("device.o");
  }
  const fs::path program = folder / executable.name;
  words.insert(words.end(), {"-o", program, "-Xlinker=--as-needed"});
  for (const llvm::StringRef flag : executable.linkFlags) {
    if (!isCudaRuntime(flag))
      words.push_back(flag.str());
    // nvcc hands this to a shell as it stands, so a path with a space needs quotes.
    if (flag.starts_with("-L") && !flag.ends_with("stubs"))
      words.push_back("-Xlinker=-rpath=\"" + flag.drop_front(2).str() + '"');
  }
  if (device == Device::Cpu)
    words.insert(words.end(), {"-cudart=none", "-L" + supportFolder().string(), "-lcuopt_cpu"});
  runOrThrow(words);
  return program;
}

} // namespace cuopt
