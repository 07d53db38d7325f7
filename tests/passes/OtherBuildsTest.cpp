#include "tests/passes/Harness.h"
#include "tests/passes/PassTest.h"

#include <sstream>

namespace cuopt::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::SizeIs;

constexpr const char *kSettings = R"(
#ifndef REAL
#define REAL float
#define REAL2 float2
#define STRIDE 1
#define OFFSET 0
#define LDA 64
#define LDB 64
#endif
template <typename T> struct Point { T x, y; };
struct Complex { REAL re, im; };
)";

struct Case {
  std::string name;
  std::string element;
  std::string work;
};

std::map<std::string, PassResult> run(std::string_view pass, const std::vector<Case> &cases) {
  std::ostringstream kernels;
  std::ostringstream launches;
  for (const auto &[name, element, work] : cases) {
    kernels << "template <typename T> __global__ void " << name << "(const " << element
            << " *__restrict__ a, T *__restrict__ o, int n) {\n"
               "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n  "
            << work << "\n}\n";
    launches << name << "<<<(argc + 255) / 256, 256>>>((" << element << " *)in, out, argc);\n";
  }
  return runPass(pass, programWith(kSettings + kernels.str(), launches.str()));
}

std::string sumOf(const std::string &term) {
  return "if (i >= n) return;\n  REAL s = 0;\n  for (int k = 0; k < n; ++k) s += " + term +
         ";\n  o[i] = s;";
}

TEST(OtherBuilds, PacksHoldForOtherMacros) {
  auto results =
      run("coarsen",
          {{"stride", "REAL", "if (i < n) o[i] = a[i * STRIDE];"},
           {"offset", "REAL", "if (i < n) o[i] = a[i] - a[i + OFFSET];"},
           {"row", "REAL", "if (i < n) o[i] = a[n * LDA + i];"},
           {"guard", "REAL", "if (i + OFFSET < n) o[i] = a[i];"},
           {"loop", "REAL", "for (; i < n; i += gridDim.x * blockDim.x * STRIDE) o[i] = a[i];"},
           {"branch", "REAL", "T v = a[i]; if constexpr (sizeof(T) == 8) v += i; o[i] = v;"}});
  EXPECT_THAT(results["stride"], Becomes("= a[(i + k) * STRIDE];"));
  EXPECT_THAT(results["offset"], Becomes("load(&a[i + OFFSET], count)"));
  EXPECT_THAT(results["row"], Becomes("load(&a[n * LDA + i], count)"));
  EXPECT_THAT(results["guard"], Becomes("unsigned extentX"));
  EXPECT_THAT(results["loop"].versions, IsEmpty());
  EXPECT_THAT(results["branch"], IsDeclined("if constexpr"));
}

TEST(OtherBuilds, TilesHaveTheOwnersTypes) {
  auto results = run("tile", {{"field", "Point<REAL>", sumOf("a[k].x * i")},
                              {"vector", "REAL2", sumOf("a[k].y * i")},
                              {"plain", "float2", sumOf("a[k].y * i")},
                              {"cast", "void", sumOf("((const REAL *)a)[k] * i")}});
  EXPECT_THAT(results["field"], Becomes("decltype(Point<REAL>::x) aTile["));
  EXPECT_THAT(results["vector"], Becomes("decltype(REAL2::y) aTile["));
  EXPECT_THAT(results["plain"], Becomes(" float aTile["));
  EXPECT_THAT(results["cast"], Becomes(" REAL aTile["));
}

TEST(OtherBuilds, RowsHoldForOtherMacros) {
  auto results =
      run("stage-strided", {{"pitches", "REAL", sumOf("a[i * LDA + k] - 2 * a[i * LDB + k]")},
                            {"stride", "REAL", sumOf("a[i * n + k * STRIDE]")},
                            {"row", "REAL", sumOf("a[i * n + k]")},
                            {"structs", "Complex",
                             "if (i >= n) return;\n  REAL s = 0;\n  for (int k = 0; k < n; ++k) { "
                             "Complex z = a[i * n + k]; s += z.re * z.im; }\n  o[i] = s;"}});
  EXPECT_THAT(results["pitches"].versions, AllOf(SizeIs(4), Each(HasSubstr("a[i * LDB + k]"))));
  EXPECT_THAT(results["stride"].versions, AllOf(SizeIs(3), Each(Not(HasSubstr("stageRow")))));
  ASSERT_THAT(results["row"].versions, SizeIs(4));
  EXPECT_THAT(results["row"].versions.back(), HasSubstr("aTile[sizeof(REAL) > 4 ? 128 : 256]"));
  EXPECT_THAT(results["structs"], Becomes("kDepth = sizeof(Complex) > 8 ? 32 : 64;"));
}

} // namespace
} // namespace cuopt::test
