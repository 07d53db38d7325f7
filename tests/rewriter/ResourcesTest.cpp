#include "rewriter/build/Resources.h"
#include "rewriter/search/Choice.h"

#include <gmock/gmock.h>

namespace cuopt::test {
namespace {

TEST(Resources, ComeFromTheEntryNotFromItsCallees) {
  const ResourceTable table = parsePtxasLog(R"(ptxas info    : 31 bytes gmem
ptxas info    : Compiling entry function '_Z1kPf' for 'sm_90a'
ptxas info    : Function properties for _Z1kPf
    40 bytes stack frame, 12 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 24 registers, used 1 barriers, 56 bytes cumulative stack size, 1024 bytes smem
ptxas info    : Function properties for _Z6helperv
    16 bytes stack frame, 99 bytes spill stores, 0 bytes spill loads
ptxas info    : Compiling entry function 'plain' for 'sm_75'
ptxas info    : Used 8 registers, 360 bytes cmem[0]
)");
  EXPECT_EQ(table.at(90).at("k(float*)"), (Resources{24, 12, 56, 1024}));
  EXPECT_EQ(table.at(75).at("plain"), (Resources{8}));
}

TEST(Signatures, DoNotDependOnTheCompilerOrThePath) {
  EXPECT_EQ(signatureOf("_ZL1kPi"), "k(int*)");
  EXPECT_EQ(signatureOf("__nv_static_21__0a1b2c3d_4_a_cu_main__Z1kPi"), "k(int*)");
  EXPECT_EQ(signatureOf("_ZN32_GLOBAL__N__0a1b2c3d_4_a_cu_main1kEPi"),
            signatureOf("_ZN12_GLOBAL__N_11kEPi"));
  EXPECT_EQ(nameIn("(anonymous namespace)::k<3>(void (*)(int))"), "(anonymous namespace)::k<3>");
}

TEST(Signatures, FollowAKernelThroughEdits) {
  using testing::Pair;
  EXPECT_THAT(
      matchKernels({"k(float*)", "k(float*, long)", "k(int*)", "t<2>(P*)", "same(int)"},
                   {"k(float const*, int)", "k(float*, long, int)", "k(int*)", "t<2>(View)",
                    "same(int)", "added()"}),
      testing::UnorderedElementsAre(Pair("k(float const*, int)", "k(float*)"),
                                    Pair("k(float*, long, int)", "k(float*, long)"),
                                    Pair("k(int*)", "k(int*)"), Pair("t<2>(View)", "t<2>(P*)"),
                                    Pair("same(int)", "same(int)"), Pair("added()", "added()")));
}

TEST(Occupancy, FollowsRegistersAndSharedMemory) {
  EXPECT_DOUBLE_EQ(occupancy(90, {32}, 256, 0), 1);
  EXPECT_DOUBLE_EQ(occupancy(90, {33}, 256, 0), 0.75);
  EXPECT_DOUBLE_EQ(occupancy(75, {64}, 256, 0), 1);
  EXPECT_DOUBLE_EQ(occupancy(75, {32}, 256, 40000), 0.25);
  EXPECT_EQ(largestBlock({64}), 1024);
  EXPECT_EQ(largestBlock({65}), 896);
  EXPECT_EQ(largestBlock({255}), 256);
}

TEST(Gain, MustBeatTheNoiseOfBothSides) {
  EXPECT_EQ(whyNotFaster({{100, 101, 100}}, {{90, 90, 91}}), std::nullopt);
  EXPECT_THAT(whyNotFaster({{100, 108, 96}}, {{90, 90, 91}}),
              testing::Optional(testing::HasSubstr("1.11x")));
  EXPECT_NE(whyNotFaster({{100, 100, 100}}, {{99, 99, 99}}), std::nullopt);
  EXPECT_NE(whyNotFaster({{100}}, {}), std::nullopt);
}

} // namespace
} // namespace cuopt::test
