#include "rewriter/project/Database.h"
#include "tests/support/Folder.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace cuopt::test {
namespace {

using testing::ElementsAre;

class Database : public testing::Test {
protected:
  /// Each entry is a file and its command.
  std::vector<CompileCommand> read(const std::vector<std::array<std::string, 2>> &entries) const {
    nlohmann::json all = nlohmann::json::array();
    for (const auto &[file, command] : entries)
      all.push_back({{"directory", folder.path()}, {"file", file}, {"command", command}});
    return readDatabase(folder.write("compile_commands.json", all.dump()));
  }

  Folder folder;
};

TEST_F(Database, FindsTheCompilerInAShellLine) {
  folder.write("my src/a.cu", "");
  const std::string line = "mkdir -p obj; cd 'my src'&&env LANG=C ccache nvcc -Iinc '-DA=x&&y' "
                           "-DB=\\; -c a.cu -o a.o > log 2>&1 && touch a.done";
  for (const CompileCommand &command : read({{"my src/a.cu", line}, {"a.cu", line}})) {
    EXPECT_EQ(command.compiler, "nvcc");
    EXPECT_EQ(command.directory, folder.path() / "my src");
    EXPECT_EQ(command.source, folder.path() / "my src/a.cu");
    EXPECT_EQ(command.output, folder.path() / "my src/a.o");
    EXPECT_EQ(command.pathFlags.at(0).path, folder.path() / "my src/inc");
    EXPECT_THAT(command.flags, ElementsAre("-DA=x&&y", "-DB=;"));
  }
}

TEST_F(Database, PassesOverOtherProgramsThatNameTheSource) {
  const auto commands = read(
      {{"a.cu", "cp a.in a.cu && nvcc -c a.cu && wc a.cu"}, {"b.cpp", "echo b.cpp; g++ -c b.cpp"}});
  EXPECT_EQ(commands.at(0).compiler, "nvcc");
  EXPECT_EQ(commands.at(1).compiler, "g++");
}

TEST_F(Database, LeavesOutTheStepsThatNvccRunsItself) {
  const auto commands =
      read({{"a.cu", "nvcc -c a.cu"},
            {"a.cu", "gcc -D__CUDA_ARCH_LIST__=750 -E -x c++ -D__CUDACC__ -D__NVCC__ a.cu"},
            {"/tmp/tmpxft_01-6_a.cudafe1.cpp", "gcc -c /tmp/tmpxft_01-6_a.cudafe1.cpp"},
            {"b.cpp", "g++ -c b.cpp"}});
  ASSERT_EQ(commands.size(), 2);
  EXPECT_EQ(commands[0].compiler, "nvcc");
  EXPECT_EQ(commands[1].compiler, "g++");
}

} // namespace
} // namespace cuopt::test
