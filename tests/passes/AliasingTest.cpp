#include "tests/passes/PassTest.h"

#include <sstream>

namespace cuopt::test {
namespace {

struct Case {
  bool apart;
  /// Host code in which K stands for a kernel of the case's own, launched with two pointers.
  std::string code;
  std::string above;
};

constexpr const char *kHelpers = R"(
#include <cstdlib>
#include <utility>
float *fresh() { float *p; cudaMalloc(&p, 64); return p; }
float *nestedFresh() { return fresh(); }
float *pooled() { static float *p; if (!p) cudaMalloc(&p, 64); return p; }
template <class T> void byReference(T *&p) { cudaMalloc((void **)&p, 64); }
void byPointer(float **p) { float *own; cudaMalloc(&own, 64); *p = own; }
void copyTo(float **to, float *from) { *to = from; }
struct Pair { float *a, *b; };
void fill(Pair *p) { cudaMalloc(&p->a, 64); cudaMalloc(&p->b, 64); }
void join(Pair &p) { p.b = p.a; }
Pair makePair() { return {fresh(), fresh()}; }
union Either { float *a, *b; };
struct Buffer {
  Buffer() { cudaMalloc(&p, 64); }
  ~Buffer() { cudaFree(p); }
  float *get() const { return p; }
  void share(const Buffer &other) { p = other.p; }
  float *p;
};
)";

const std::vector<Case> kCases{
    {true, "float *a = fresh(), *b = fresh(); K(a, b);"},
    {true, "K(nestedFresh(), nestedFresh());"},
    {false, "K(pooled(), pooled());"},
    {true, "float *a, *b; byReference(a); byReference(b); K(a, b);"},
    {true, "float *a, *b; byPointer(&a); byPointer(&b); K(a, b + 4);"},
    {false, "float *a = fresh(), *b = fresh(); copyTo(&b, a); K(a, b);"},
    {false, "float *a = fresh(), *b = fresh(), **p = &b; *p = a; K(a, b);"},
    {false, "float *a = fresh(), *b = fresh(), *&r = b; r = a; K(a, b);"},
    {false, "float *a = fresh(), *b = fresh(); [&] { b = a; }(); K(a, b);"},
    {false, "float *a = fresh(), *b = fresh(); memcpy(&b, &a, sizeof a); K(a, b);"},
    {true, "float *a, *b; size_t w; cudaMallocPitch(&a, &w, 8, 8); b = fresh(); K(a, b);"},
    {true, "Pair p; fill(&p); K(p.a, p.b);"},
    {true, "Pair p = makePair(), q; q = p; K(q.a, p.b);"},
    {false, "Pair p = makePair(), q = p; K(q.a, p.a);"},
    {false, "Pair p; fill(&p); join(p); K(p.a, p.b);"},
    {false, "Pair p; fill(&p); ((float **)&p)[1] = p.a; K(p.a, p.b);"},
    {true, "Pair *p = (Pair *)malloc(sizeof(Pair)); fill(p); K(p->a, p->b); free(p);"},
    {false, "Pair *p = new Pair, *q = p; fill(p); q->a = q->b; K(p->a, p->b);"},
    {false, "Either e; cudaMalloc(&e.a, 64); K(e.a, e.b);"},
    {true, "float *v[2]; for (int i = 0; i < 2; ++i) cudaMalloc(&v[i], 64); K(v[0], v[1]);"},
    {false, "float *v[2] = {fresh(), fresh()}; K(v[0], v[n]);"},
    {false, "float *v[2] = {fresh(), fresh()}, **p = &v[0]; p[1] = v[0]; K(v[0], v[1]);"},
    {false, "float *v[2] = {fresh(), fresh()}; for (auto &p : v) p = v[0]; K(v[0], v[1]);"},
    {true, "Buffer a, b; K(a.get(), b.p);"},
    {false, "Buffer a, b; b.share(a); K(a.get(), b.get());"},
    {false, "Buffer a, b = a; K(a.get(), b.get());"},
    {true, "Solver s; s.run();", "struct Solver { Buffer a, b; void run() { K(a.p, b.p); } };"},
    {true, "float *a = fresh(), *b = fresh(); step(a, b); step(b, a);",
     "void step(float *from, float *to) { K(from, to); }"},
    {false, "float *a = fresh(), *b = fresh(); hop(a, b); hop(b, b);",
     "void hop(float *from, float *to) { K(from, to); }"},
    {true, "float *a = fresh(), *b = fresh(); while (n--) { K(a, b); std::swap(a, b); }"},
    {true,
     "float *a = fresh(), *b = fresh(); while (n--) { K(a, b); float *t = a; a = b; b = t; }"},
    {false,
     "float *x = fresh(), *a, *b = fresh(); while (n--) { a = x; K(a, b); std::swap(a, b); }"},
    {false, "float *a = fresh(), *b = fresh(); while (n--) { K(a, b); a = b; b = a; }"},
    {false, "float *a = fresh(), *b = fresh(), *c = a; std::swap(b, c); K(a, b);"},
    {true, "cudaMalloc(&g.a, 64); byReference(g.b); K(g.a, g.b);", "static Pair g;"},
    {false, "float *a = fresh(), *b = fresh(); [&r = b, a] { r = a; }(); K(a, b);"},
    {false, "float *a = fresh(), *b = fresh(); [p = &b, a] { *p = a; }(); K(a, b);"},
    {true, "float *a, *b; [&r = b, &a] { a = fresh(); r = fresh(); }(); K(a, b);"},
    {false,
     "float *a = fresh(), *b = fresh(); auto go = [a, &b] { K(a, b); }; std::swap(a, b); go();"},
    {false, "Pair &&p = makePair(); p.b = p.a; K(p.a, p.b);"},
    {true, "Pair &&p = makePair(); K(p.a, makePair().a);"},
    {false, "Once().run();",
     "struct Once { Buffer a, b; void run() { b.p = a.p; K(a.p, b.p); } };"},
    {true, "Job().run();", "struct Job { Buffer a, b; void run() { K(a.p, b.p); } };"},
    {false, "Halves h{fresh()}; K(h.a, h.b);", "struct Halves { float *a, *b = a + 4; };"},
    {false, "Twin v[2]; K(v[0].a, v[0].b);",
     "struct Twin { float *a, *b; Twin() { cudaMalloc(&a, 64); b = a; } };"},
    {false, "float *a = fresh(); Gap p{a, a}; K(p.a, p.b);",
     "struct Gap { int : 4; float *a, *b; };"},
    {false, "Pool s; float *a = fresh(); s.p = a; K(a, Pool::p);",
     "struct Pool { static float *p; }; float *Pool::p;"},
    {false, "float *a = fresh(); try { throw a; } catch (float *b) { K(a, b); }"},
    {false, "float *a = fresh(); cudaMemcpyToSymbol(m, &a, 8); K(a, m);", "__managed__ float *m;"},
    {false, "float *a = fresh(), *b = fresh(); *({ &b; }) = a; K(a, b);"},
    {false, "float *a = fresh(), *b; (b = fresh()) = a; K(a, b);"},
    {true,
     "float *a, *b, *c; if (n) a = c = fresh(), b = fresh(); for (; n--; ++a, b += 2) K(a, b);"},
};

// accumulate needs the two pointers apart, so it shows what the analysis proves.
TEST(Aliasing, FollowsHostPointersToTheirAllocations) {
  std::string source = std::string("#include <cstring>\n") + kHelpers;
  for (std::size_t index = 0; index < kCases.size(); ++index) {
    const std::string name = "k" + std::to_string(index);
    std::ostringstream text;
    text << "__global__ void " << name
         << "(float *a, float *y) { for (int k = 0; k < 9; ++k) y[threadIdx.x] += a[k]; }\n"
         << "#undef K\n#define K " << name << "<<<1, 32>>>\n"
         << kCases[index].above << "\nvoid run" << name << "(int n) { " << kCases[index].code
         << " }\n";
    source += text.str();
  }
  auto kernels = runPass("accumulate", source + "int main() {}");
  for (std::size_t index = 0; index < kCases.size(); ++index) {
    const PassResult &result = kernels["k" + std::to_string(index)];
    if (kCases[index].apart)
      EXPECT_THAT(result.versions, Not(IsEmpty())) << kCases[index].code;
    else
      EXPECT_THAT(result, IsDeclined("may overlap")) << kCases[index].code;
  }
}

TEST(Aliasing, DoesNotTrustConstThatIsCastAway) {
  EXPECT_THAT(runPass("accumulate", R"(
__global__ void sum(float *a, float *y) { for (int k = 0; k < 9; ++k) y[threadIdx.x] += a[k]; }
struct Lazy {
  void make() const { cudaMalloc((void **)&p, 64); }
  float *p;
};
int main() { Lazy buffer; buffer.make(); sum<<<1, 32>>>(buffer.p, buffer.p); })")["sum"],
              IsDeclined("may overlap"));
}

} // namespace
} // namespace cuopt::test
