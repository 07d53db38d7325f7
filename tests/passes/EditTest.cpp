#include "passes/edit/CodeTemplate.h"
#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

TEST(Edits, MergeWhenEqualAndRefuseToOverlap) {
  const Edit helper{"f", 0, 0, "helper "};
  EXPECT_EQ(applyEdits("a b", {{"f", 2, 1, "c"}, helper, {"f", 0, 0, "more "}, helper}),
            "helper more a c");
  EXPECT_EQ(applyEdits("a b", {{"f", 0, 2, "x"}, {"f", 1, 2, "y"}}), std::nullopt);
  EXPECT_EQ(applyEdits("a b", {{"f", 3, 1, "x"}}), std::nullopt);
}

TEST(CodeTemplate, FollowsTheLayoutAndTakesHolesAsText) {
  const char *code = "if ($x) {\n  ${none}\n  ${body}\n} else {\n  $x;\n}";
  const Holes holes{{"none", ""}, {"body", "a($y);\n\nb(${z});"}};
  const auto fresh = [](const std::string &name) { return name + "2"; };
  EXPECT_EQ(fillTemplate(code, holes, {"\t", "\n", true}, fresh),
            "if (x2)\n{\n\ta($y);\n\n\tb(${z});\n}\nelse\n{\n\tx2;\n}");
}

} // namespace
} // namespace cuopt::test
