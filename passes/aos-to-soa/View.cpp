#include "passes/aos-to-soa/View.h"

#include "passes/analysis/Tree.h"

namespace cuopt::soa {
namespace {

constexpr std::string_view kView = R"(
// ${record} on the device: one array a field, so that a warp touches consecutive addresses.
struct ${view} {
  ${record} *$packed; // The host's layout: copies pass through it, and other fields stay in it.
  ${fields}

  __host__ __device__ void $gather(ptrdiff_t $i, ${record} &$e) const {
    ${gather}
  }
  __host__ __device__ void $scatter(ptrdiff_t $i, const ${record} &$e) const {
    ${scatter}
  }
  ${members}
};

static inline cudaError_t ${malloc}(${view} *$soa, size_t $bytes) {
  // A multiple of 256 elements keeps every array aligned.
  const size_t $count = ($bytes + 256 * sizeof(${record}) - 1) / (256 * sizeof(${record})) * 256;
  const size_t $total = $count * ${bytesPerElement};
  const cudaError_t $status = cudaMalloc(&$soa->$packed, $total > $bytes ? $total : $bytes);
  if ($status != cudaSuccess)
    return $status;
  void *$next = $soa->$packed + $count;
  ${place}
  return cudaSuccess;
}
)";

// The result is const so that it selects the overloads that a const element did.
constexpr std::string_view kLoad = R"(
__host__ __device__ const ${record} $load(ptrdiff_t $i) const {
  ${record} $e = $packed[$i];
  $gather($i, $e);
  return $e;
}
)";

constexpr std::string_view kStore = R"(
__host__ __device__ void $store(ptrdiff_t $i, const ${record} &$e) const {
  ${storeRest}
  $scatter($i, $e);
}
)";

constexpr std::string_view kOffset = R"(
__host__ __device__ ${view} &operator+=(ptrdiff_t $i) {
  $packed += $i;
  ${advance}
  return *this;
}
__host__ __device__ ${view} operator+(ptrdiff_t $i) const {
  return ${view}(*this) += $i;
}
)";

constexpr std::string_view kConvert = R"(
static __global__ void ${kernel}(${view} $soa, size_t $bytes, bool $pack) {
  const size_t $i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if ($i * sizeof(${record}) >= $bytes)
    return;
  if ($pack)
    $soa.$gather($i, $soa.$packed[$i]);
  else
    $soa.$scatter($i, $soa.$packed[$i]);
}

static inline void ${convert}(${view} $soa, size_t $bytes, bool $pack, cudaStream_t $stream = 0) {
  const unsigned $blocks = unsigned($bytes / sizeof(${record}) / 256 + 1);
  ${kernel}<<<$blocks, 256, 0, $stream>>>($soa, $bytes, $pack);
}
)";

constexpr std::string_view kDownload = R"(
static inline cudaError_t ${helper}(void *$to, ${view} $from, size_t $bytes, cudaMemcpyKind $kind${streamParameter}) {
  ${convert}($from, $bytes, true${stream});
  return ${runtime}($to, $from.$packed, $bytes, $kind${stream});
}
)";

// Serves every call that writes to the array. What it writes from is in the holes.
constexpr std::string_view kOverwrite = R"(
static inline cudaError_t ${helper}(${view} $to, ${parameters}${streamParameter}) {
  ${packSource}
  if ($bytes % sizeof(${record})) // The last element keeps the rest of its bytes.
    ${convert}($to, $bytes, true${stream});
  const cudaError_t $status = ${runtime}($to.$packed, ${arguments}${stream});
  if ($status != cudaSuccess)
    return $status;
  ${convert}($to, $bytes, false${stream});
  return ${result};
}
)";

void reserveWords(const std::vector<Column> &columns, std::set<std::string> &words) {
  for (const Column &column : columns) {
    const std::string text =
        column.name + " " + column.type + " " + llvm::join(column.extents, " ");
    for (const Word &word : wordsOf(text))
      words.insert(word.text.str());
    reserveWords(column.parts, words);
  }
}

/// ParticleSoA, particle_soa or PARTICLE_SOA.
std::string viewNameFor(const std::string &record) {
  if (llvm::none_of(record, llvm::isUpper))
    return record + "_soa";
  return record + (llvm::none_of(record, llvm::isLower) && record.size() > 2 ? "_SOA" : "SoA");
}

bool movesPointer(const Rewrite &rewrite) {
  return rewrite.kind == Rewrite::Address && rewrite.element.index;
}

} // namespace

View::View(const Program &program, const Group &group)
    : program_(program), group_(group), record_(nameOfRecord(*group.unit, group.record)),
      name_(globalName(viewNameFor(record_))), columns_(columnsOf(group)), reserved_{record_} {
  reserveWords(columns_.members, reserved_);
}

std::string View::globalName(const std::string &base) const {
  std::string name = base;
  for (int suffix = 2; program_.isNameTaken(name); ++suffix)
    name = base + std::to_string(suffix);
  return name;
}

std::string View::member(const std::string &base) const {
  std::string name = base;
  for (int suffix = 2; reserved_.contains(name) || program_.mayBeMacro(name); ++suffix)
    name = base + std::to_string(suffix);
  return name;
}

std::string View::helperFor(StringRef runtimeFunction) const {
  runtimeFunction.consume_front("cuda");
  return globalName("soa" + runtimeFunction.str());
}

std::string View::typeIn(const DeclContext *scope) const {
  const auto namespacesOf = [](const DeclContext *inner) {
    std::vector<StringRef> names;
    for (; inner; inner = inner->getParent())
      if (const auto *space = dyn_cast<NamespaceDecl>(inner); space && space->getIdentifier())
        names.insert(names.begin(), space->getName());
    return names;
  };
  std::vector<StringRef> path = namespacesOf(group_.record->getDeclContext());
  if (std::ranges::mismatch(path, namespacesOf(scope)).in1 == path.end())
    return name_;
  path.emplace_back(name_);
  return llvm::join(path, "::");
}

std::string View::fill(std::string_view code, Holes holes, const Layout &layout) const {
  holes.insert({{"record", record_}, {"view", name_}, {"convert", helperFor("Convert")}});
  return fillTemplate(code, holes, layout, [&](const std::string &base) { return member(base); });
}

std::string View::declare(const std::vector<Column> &columns, const Layout &layout) const {
  std::vector<std::string> lines;
  for (const Column &column : columns) {
    std::string name = column.name;
    for (const std::string &extent : column.extents)
      name += "[" + extent + "]";
    lines.push_back(fill(
        column.parts.empty() ? "${type} *${name};" : "struct {\n  ${parts}\n} ${name};",
        {{"type", column.type}, {"name", name}, {"parts", declare(column.parts, layout)}}, layout));
  }
  return llvm::join(lines, "\n");
}

std::string View::forEach(const std::vector<Column> &columns, std::string_view statement,
                          std::string_view forWholeArray, const Layout &layout,
                          const std::string &prefix, std::size_t depth) const {
  std::vector<std::string> lines;
  for (const Column &column : columns) {
    const auto counter = [&](std::size_t axis) {
      return member(depth + axis == 0 ? "k" : "k_" + std::to_string(depth + axis));
    };
    std::string field = prefix + column.name;
    for (std::size_t axis = 0; axis < column.extents.size(); ++axis)
      field += "[" + counter(axis) + "]";
    std::string text =
        column.parts.empty()
            ? fill(column.isWholeArray && !forWholeArray.empty() ? forWholeArray : statement,
                   {{"field", field}, {"type", column.type}}, layout)
            : forEach(column.parts, statement, forWholeArray, layout, field + ".",
                      depth + column.extents.size());
    for (std::size_t axis = column.extents.size(); axis-- > 0;) {
      const std::string &extent = column.extents[axis];
      text = fill("for (int ${k} = 0; ${k} < ${extent}; ++${k}) {\n  ${body}\n}",
                  {{"k", counter(axis)},
                   {"extent", llvm::all_of(extent, llvm::isDigit) ? extent : "int(" + extent + ")"},
                   {"body", text}},
                  layout);
    }
    lines.push_back(text);
  }
  return llvm::join(lines, "\n");
}

std::string View::bytesPerElement() const {
  if (std::cmp_equal(columns_.members.size(), llvm::range_size(group_.record->fields())))
    return "2 * sizeof(" + record_ + ")";
  std::map<std::string, int> counts;
  for (const Column &column : columns_.members)
    ++counts[column.parts.empty() && column.extents.empty() ? column.type
                                                            : record_ + "::" + column.name];
  std::string sum = "sizeof(" + record_ + ")";
  for (const auto &[type, count] : counts)
    sum += " + " + (count > 1 ? std::to_string(count) + " * " : "") + "sizeof(" + type + ")";
  return "(" + sum + ")";
}

std::string View::optionalMembers(const Layout &layout) const {
  const auto needs = [&](Rewrite::Kind kind) {
    return llvm::is_contained(llvm::map_range(group_.rewrites, std::mem_fn(&Rewrite::kind)), kind);
  };
  const ASTContext &context = group_.unit->context();
  const bool hasRest =
      columns_.bytes !=
      context.getTypeSizeInChars(context.getCanonicalTagType(group_.record)).getQuantity();
  std::vector<std::string> members;
  if (needs(Rewrite::Load))
    members.push_back(fill(kLoad, {}, layout));
  if (needs(Rewrite::Store))
    members.push_back(
        fill(kStore,
             {{"storeRest",
               hasRest ? fill("$packed[$i] = $e; // For the bytes that have no array.", {}, layout)
                       : ""}},
             layout));
  if (needs(Rewrite::Offset) || llvm::any_of(group_.rewrites, movesPointer))
    members.push_back(fill(
        kOffset, {{"advance", forEach(columns_.members, "${field} += $i;", {}, layout)}}, layout));
  return llvm::join(members, "\n");
}

std::string View::copyHelpers(const Layout &layout) const {
  // For each call: its function, and whether its target and its source are views.
  using Form = std::tuple<StringRef, bool, bool>;
  std::map<const Expr *, Form> calls;
  for (const Rewrite &rewrite : group_.rewrites) {
    if (rewrite.kind != Rewrite::Call)
      continue;
    auto &[function, writes, reads] = calls[rewrite.at.node];
    function = libraryName(cast<CallExpr>(rewrite.at.node));
    (rewrite.argument == 0 ? writes : reads) = true;
  }
  std::set<Form> forms;
  for (const Form &form : llvm::make_second_range(calls))
    if (std::get<StringRef>(form) != "cudaMalloc")
      forms.insert(form);
  if (forms.empty())
    return {};

  std::string code =
      "\n\n" +
      fill(kConvert,
           {{"kernel",
             globalName((name_.find('_') == std::string::npos ? "convert" : "convert_") + name_)}},
           layout);
  for (const auto &[function, writes, reads] : forms) {
    const bool isAsync = function.ends_with("Async");
    const bool isFill = function.starts_with("cudaMemset");
    Holes holes{{"helper", helperFor(function)}, {"runtime", function.str()}};
    const auto set = [&](const char *hole, const char *text) {
      holes[hole] = fill(text, holes, layout);
    };
    set("stream", isAsync ? ", $stream" : "");
    set("streamParameter", isAsync ? ",\n    cudaStream_t $stream = 0" : "");
    // A copy from the host is complete on return, also for kernels in non-blocking streams.
    set("result", isAsync || isFill || reads ? "cudaSuccess" : "cudaStreamSynchronize(0)");
    set("packSource", reads ? "${convert}($from, $bytes, true${stream});" : "");
    if (isFill) {
      set("parameters", "int $value, size_t $bytes");
      set("arguments", "$value, $bytes");
    } else if (reads) {
      set("parameters", "${view} $from, size_t $bytes, cudaMemcpyKind $kind");
      set("arguments", "$from.$packed, $bytes, $kind");
    } else {
      set("parameters", "const void *$from, size_t $bytes, cudaMemcpyKind $kind");
      set("arguments", "$from, $bytes, $kind");
    }
    code += "\n\n" + fill(writes ? kOverwrite : kDownload, holes, layout);
  }
  return code;
}

std::string View::code(const Layout &layout) const {
  const std::vector<Column> &all = columns_.members;
  const Holes holes{
      {"fields", declare(all, layout)},
      {"gather", forEach(all, "$e.${field} = ${field}[$i];",
                         "memcpy($e.${field}, ${field}[$i], sizeof($e.${field}));", layout)},
      {"scatter", forEach(all, "${field}[$i] = $e.${field};",
                          "memcpy(${field}[$i], $e.${field}, sizeof($e.${field}));", layout)},
      {"members", optionalMembers(layout)},
      {"malloc", helperFor("cudaMalloc")},
      {"bytesPerElement", bytesPerElement()},
      {"place", forEach(all, "$next = ($soa->${field} = static_cast<${type} *>($next)) + $count;",
                        {}, layout)}};
  return fill(kView, holes, layout) + copyHelpers(layout);
}

} // namespace cuopt::soa
