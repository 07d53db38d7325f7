#include "rewriter/report/Apply.h"

#include "rewriter/support/Errors.h"

#include <llvm/ADT/ScopeExit.h>

#include <sys/stat.h>
#include <unistd.h>

namespace cuopt {

// Each file is written beside its original first, so that a full disk cannot truncate a source.
void applyChanges(const Result &result) {
  std::map<fs::path, fs::path> staged;
  const llvm::scope_exit removeLeftovers([&] {
    std::error_code ignored;
    for (const auto &[file, temporary] : staged)
      fs::remove(temporary, ignored);
  });
  for (const auto &[file, text] : result.files) {
    if (readFile(file) != text.before)
      throw UserError(displayPath(file) +
                      " changed while it was being checked, so nothing was written; run again");
    struct stat status{};
    if (stat(file.c_str(), &status) != 0 || access(file.c_str(), W_OK) != 0)
      throw UserError(displayPath(file) +
                      " is not writable, so nothing was written; use --diff to get the patch");
    const fs::path &temporary = staged[file] = file + ".cuopt-" + std::to_string(getpid());
    writeFile(temporary, text.after);
    // Only root may give a file away; for anybody else the owner is right already, or stays wrong.
    std::ignore = chown(temporary.c_str(), status.st_uid, status.st_gid);
    fs::permissions(temporary, fs::status(file).permissions());
  }
  for (const auto &[file, temporary] : staged)
    fs::rename(temporary, file);
}

} // namespace cuopt
