// Each program in tests/hazards checks itself, and tempts one wrong rewrite.
#include "tests/cli/CliTest.h"

#include <algorithm>

namespace cuopt::test {
namespace {

namespace fs = std::filesystem;

const std::string kFix = "cuopt-rewrite --fix --verify=off --arch=sm_90 ";

std::vector<std::string> hazards() {
  std::vector<std::string> names;
  for (const auto &entry : fs::directory_iterator(CUOPT_SOURCE_DIR "/tests/hazards"))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

class Hazards : public Cli {
protected:
  void fix(const std::string &hazard, const std::string &arguments) {
    folder.copyIn("tests/hazards/" + hazard);
    outcome = folder.shell(kFix + arguments);
    ASSERT_EQ(outcome.status, 0) << outcome.output;
  }

  void expectPass(const std::string &flags = {}, const std::string &arguments = {}) {
    const Outcome run = folder.runOnCpu("*.cu " + flags, arguments);
    EXPECT_EQ(run.status, 0) << run.output << outcome.output;
    EXPECT_THAT(run.output, HasSubstr("PASS"));
  }
};

class EveryHazard : public Hazards, public testing::WithParamInterface<std::string> {};

TEST_P(EveryHazard, StillPasses) {
  fix(GetParam(), "*.cu -- -std=c++17 -arch=sm_90");
  expectPass();
  if (GetParam() == "launch-bounds_inactive_branch.cu")
    expectPass("-DWIDE_PASS");
  if (GetParam() == "launch-bounds_runtime_size.cu")
    expectPass({}, "1024");
  if (GetParam().starts_with("text_")) {
    EXPECT_THAT(outcome.output, HasSubstr("__shfl_down_sync"));
    EXPECT_EQ(folder.shell(kFix + "--check *.cu -- -arch=sm_90").status, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(All, EveryHazard, testing::ValuesIn(hazards()), [](const auto &hazard) {
  std::string name = fs::path(hazard.param).stem();
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST_F(Hazards, KernelsAloneGetNoBound) {
  fix("launch-bounds_other_tu", "kernels.cu");
  expectPass();
}

TEST_F(Hazards, MainAloneKeepsItsLayout) {
  fix("aos-to-soa_other_tu", "main.cu");
  expectPass();
}

TEST_F(Hazards, OneFileBuiltTwiceSuitsBothBuilds) {
  folder.shell("sed \"s|@DIR@|$PWD|g; s|/usr/local/cuda|" CUOPT_TOOLKIT "|g\" '" CUOPT_SOURCE_DIR
               "/tests/hazards/driver_nvcc_flags/compile_commands.json.in' >compile_commands.json");
  fix("driver_nvcc_flags", "main.cu -p .");
  EXPECT_THAT(folder.read("main.cu"), HasSubstr("__launch_bounds__(BLOCK_THREADS)"));
  expectPass("-DBLOCK_THREADS=256");
  expectPass("-DBLOCK_THREADS=1024 --expt-relaxed-constexpr");
}

TEST_F(Hazards, TheMarkAndLineEndsSurvive) {
  fix("text_crlf_bom_utf8.cu", "*.cu --passes=warp-reduce");
  const std::string text = folder.read("text_crlf_bom_utf8.cu");
  EXPECT_TRUE(text.starts_with("\xef\xbb\xbf// Trap"));
  EXPECT_EQ(std::ranges::count(text, '\r'), std::ranges::count(text, '\n'));
  EXPECT_THAT(text, testing::AllOf(HasSubstr("/* ½ → ¼ → ⅛ */"), HasSubstr("// 归约结束\r\n"),
                                   HasSubstr("\t\tint other")));
}

TEST_F(Hazards, InputsFromTheClockAndHiddenStateVerify) {
  for (const std::string name : {"verifier_clock_and_timings.cu", "verifier_hidden_state.cu"}) {
    folder.copyIn("tests/hazards/" + name);
    EXPECT_EQ(report(name + " --verify=cpu --passes=warp-reduce")["verdict"], "identical")
        << outcome.output;
  }
}

} // namespace
} // namespace cuopt::test
