#include "rewriter/project/CompileCommand.h"
#include "rewriter/support/Errors.h"
#include "tests/support/Folder.h"

#include <gmock/gmock.h>

namespace cuopt::test {
namespace {

using testing::ElementsAre;

TEST(SplitWords, FollowsTheShellWithoutExpanding) {
  EXPECT_THAT(splitWords(R"(a  "b c" 'd\e' -DS=\"x\" "-DT=\"\n\"" '' $(f) g\ h)"),
              ElementsAre("a", "b c", R"(d\e)", R"(-DS="x")", R"(-DT="\n")", "", "$(f)", "g h"));
}

TEST(CompileCommand, TakesApartWhatCMakeWrites) {
  const Folder folder;
  folder.write("includes.rsp", R"(-I"my include" -isystem=/opt/x)");
  const CompileCommand command = parseCompileCommand(
      splitWords(
          "ccache /cuda/bin/nvcc -forward-unknown-to-host-compiler -DA=1,B --options-file "
          "includes.rsp "
          "-O3 -std=c++17 \"--generate-code=arch=compute_80,code=[compute_80,sm_86]\" -Xptxas -o1 "
          "-MD -MT a.o -MF a.o.d -x cu -rdc=true -c src/a.cpp -o a.o"),
      folder.path(), "src/a.cpp");
  EXPECT_EQ(command.compiler, "/cuda/bin/nvcc");
  EXPECT_EQ(command.output, folder.path() / "a.o");
  EXPECT_TRUE(command.isCuda && command.relocatable);
  EXPECT_THAT(command.architectures, ElementsAre(80, 86));
  EXPECT_THAT(command.languageFlags, ElementsAre("-DA=1", "-DB", "-std=c++17", "-fgpu-rdc"));
  EXPECT_THAT(command.flags, ElementsAre("-forward-unknown-to-host-compiler", "-DA=1,B", "-O3",
                                         "-std=c++17", "-Xptxas", "-o1", "-x", "cu"));
  ASSERT_EQ(command.pathFlags.size(), 2);
  EXPECT_EQ(command.pathFlags[0].path, folder.path() / "my include");
  EXPECT_EQ(command.pathFlags[1].flag, "-isystem");
}

TEST(CompileCommand, RefusesAnOptionsFileThatIsMissingOrIncludesItself) {
  const Folder folder;
  folder.write("loop.rsp", "-optf loop.rsp");
  EXPECT_THROW(expandResponseFiles({"@loop.rsp"}, folder.path()), UserError);
  EXPECT_THROW(expandResponseFiles({"--options-file=none.rsp"}, folder.path()), UserError);
}

} // namespace
} // namespace cuopt::test
