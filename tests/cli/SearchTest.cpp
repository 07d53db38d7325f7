#include "tests/cli/CliTest.h"

namespace cuopt::test {
namespace {

const std::string kTree = "a.cu --passes=warp-reduce --arch=sm_90 ";

TEST_F(Cli, TheLauncherWrapsEachRunAndItsQueueIsFree) {
  folder.write("a.cu", kKernel + kMain);
  // It waits for longer than a run may take, and hands on nothing but its arguments.
  folder.write("my queue", "env | grep -E 'CUOPT|PRELOAD|INJECTION' >>../leaked\n"
                           "echo \"$1 $3 $4\" >>../jobs; shift; cd /\n"
                           "[ \"$2\" = --launched-run ] && sleep 1.2\n"
                           "exec env -i CUDA_VISIBLE_DEVICES= \"$@\"\n");
  const json result = report(kTree + R"(--timeout=1 --launcher="sh 'my queue' '\$HOME;'")");
  EXPECT_EQ(result["verdict"], "identical") << outcome.output;
  EXPECT_EQ(folder.read("../leaked"), "");
  EXPECT_THAT(folder.read("../jobs"),
              testing::StartsWith("$HOME; --launched-find-gpu " + folder.path().string()));
  EXPECT_EQ(folder.shell("ls -A").output, "a.cu\nmy queue\n");

  const json slow = report(kTree + "--verify=cpu --timeout=1 --launcher=env --run-args=2000000000");
  EXPECT_THAT(slow["runs"][0]["problem"], HasSubstr("past the time limit"));
  const Outcome refused = folder.shell("cuopt-rewrite --launcher=false " + kTree);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.output, HasSubstr("the launcher 'false' did not run the job"));
}

TEST_F(Cli, SaysWhatTheBudgetCutOff) {
  folder.write("a.cu", kKernel + kMain);
  const json result = report(kTree + "--verify=cpu --budget=0");
  EXPECT_EQ(result["kernels"][0]["changes"], json::array());
  EXPECT_EQ(result["budget"], (json{{"seconds", 0}, {"cut_off", {"blockSum"}}}));
  EXPECT_THAT(outcome.output, HasSubstr("raise --budget"));
}

TEST_F(Cli, RefusesACacheThatItCannotKeep) {
  folder.write("a.cu", kKernel + kMain);
  for (const auto &[option, remedy] : {std::pair{"--cache a.cu", "name a writable folder"},
                                       {"--cache=a.cu/below", "name a writable folder"},
                                       {"--cache=~/kept", "write $HOME"}}) {
    const Outcome refused = folder.shell("cuopt-rewrite " + kTree + option);
    EXPECT_EQ(refused.status, 2) << option;
    EXPECT_THAT(refused.output, HasSubstr(remedy));
  }
  EXPECT_EQ(folder.shell("ls -A").output, "a.cu\n");
}

TEST_F(Cli, NamesTheAbsoluteIncludeThatAChangedLaunchTripsOver) {
  folder.write("kernel.cuh", R"(__global__ void twice(const float *in, float *out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
}
)");
  std::filesystem::create_symlink("kernel.cuh", folder.path() / "link.cuh");
  folder.write("a.cu", "#include \"" + (folder.path() / "link.cuh").string() + R"("
int main(int n, char **) {
    float *in, *out;
    cudaMalloc(&in, 4096);
    cudaMalloc(&out, 4096);
    twice<<<n, 256>>>(in, out, 1000);
}
)");
  const json kernel = report("a.cu --verify=off --passes=coarsen --arch=sm_90")["kernels"][0];
  EXPECT_EQ(kernel["changes"], json::array());
  EXPECT_THAT(kernel["declined"].dump(), HasSubstr("link.cuh is included by its absolute path"));
}

TEST_F(Cli, CachedCandidatesFollowTheHeaders) {
  folder.write("a.cu",
               "#include \"step.h\"\n__global__ void k(float *p) { p[threadIdx.x] += kStep; }\n"
               "int main() { k<<<1, 1024>>>(nullptr); }\n");
  const auto entriesAfterRun = [&](const char *step) {
    folder.write("step.h", std::string("constexpr float kStep = ") + step + ";\n");
    report("a.cu --verify=off --passes=launch-bounds --arch=sm_75 --cache=../kept");
    return std::stoi(folder.shell("find ../kept -type f | wc -l").output);
  };
  const int entries = entriesAfterRun("1");
  EXPECT_GT(entries, 0);
  EXPECT_EQ(entriesAfterRun("1"), entries);
  EXPECT_EQ(entriesAfterRun("2"), 2 * entries);
}

} // namespace
} // namespace cuopt::test
