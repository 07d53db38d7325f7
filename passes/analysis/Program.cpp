#include "passes/analysis/Program.h"

#include "passes/analysis/Tree.h"

#include <clang/Index/USRGeneration.h>

namespace cuopt {
namespace {

std::string usrOf(const Decl *decl) {
  SmallString<128> usr;
  index::generateUSRForDecl(decl, usr);
  return usr.str().str();
}

bool isExternal(const Decl *decl) {
  const auto *variable = dyn_cast<VarDecl>(decl);
  if (variable ? variable->isLocalVarDeclOrParm() && !variable->hasExternalStorage()
               : !isa<FunctionDecl>(decl))
    return false;
  return cast<NamedDecl>(decl)->isExternallyVisible();
}

bool isDefined(const Decl *decl) {
  if (const auto *function = dyn_cast<FunctionDecl>(decl))
    return function->isDefined() || function->isPureVirtual() || function->isImplicit();
  const auto *variable = cast<VarDecl>(decl);
  return variable->hasDefinition() != VarDecl::DeclarationOnly || variable->getAnyInitializer() ||
         variable->hasAttr<CUDASharedAttr>();
}

bool isDeclaredInHeader(const Unit &unit, const Decl *decl) {
  return llvm::any_of(decl->redecls(), [&](const Decl *other) {
    return !unit.sources().isInMainFile(unit.sources().getExpansionLoc(other->getLocation()));
  });
}

/// Calls that take a kernel without launching it or sizing a launch by it.
bool onlyConfigures(const CallExpr *call) {
  return llvm::is_contained({"cudaFuncSetAttribute", "cudaFuncSetCacheConfig",
                             "cudaFuncSetSharedMemConfig", "cudaFuncGetAttributes"},
                            libraryName(call));
}

/// The variable that receives `value`, which `user` assigns or initializes with.
const VarDecl *receiverOf(const Stmt *user, const Stmt *value) {
  if (const auto *assignment = dyn_cast_or_null<BinaryOperator>(user))
    return assignment->getOpcode() == BO_Assign ? variableOf(assignment->getLHS()) : nullptr;
  if (const auto *declaration = dyn_cast_or_null<DeclStmt>(user))
    for (const Decl *decl : declaration->decls())
      if (const auto *variable = dyn_cast<VarDecl>(decl);
          variable && contains(variable->getInit(), value))
        return variable;
  return nullptr;
}

} // namespace

Program::Program(std::vector<std::shared_ptr<const Unit>> units, Surroundings surroundings)
    : units_(std::move(units)), surroundings_(std::move(surroundings)) {
  for (const auto &unit : units_) {
    findKernels(*unit);
    std::set<const Decl *> decls;
    for (const Decl *decl : llvm::make_first_range(unit->uses().all()))
      decls.insert(decl);
    for (const Decl *decl : unit->uses().functions())
      decls.insert(decl->getCanonicalDecl());
    for (const Decl *decl : unit->uses().globals())
      decls.insert(decl->getCanonicalDecl());
    for (const Decl *decl : decls)
      if (unit->fileOf(decl->getLocation()) && isExternal(decl))
        external_.emplace(usrOf(decl), std::pair(unit.get(), decl));
  }
  missingDefinition_ = findMissingDefinition();
  // Each includer gets its own copy of a static kernel, and most never mention theirs.
  const auto isDead = [](const Instance &each) {
    return !isExternal(each.function) && each.unit->uses().of(each.function).empty() &&
           !each.unit->inactiveCodeMentions(each.function->getName());
  };
  for (Kernel &kernel : kernels_)
    if (!llvm::all_of(kernel.instances, isDead))
      std::erase_if(kernel.instances, isDead);
}

std::size_t Program::indexOf(const Unit &unit) const {
  return llvm::find_if(units_, [&](const auto &other) { return other.get() == &unit; }) -
         units_.begin();
}

void Program::findKernels(const Unit &unit) {
  std::vector<const FunctionDecl *> functions = unit.uses().functions();
  llvm::append_range(functions, unit.uses().patterns());
  std::erase_if(functions, [&](const FunctionDecl *function) {
    return !function->hasAttr<CUDAGlobalAttr>() || !unit.fileOf(function->getLocation());
  });
  // An instantiation can be located at a prototype, but its body is always the pattern's.
  const auto start = [](const FunctionDecl *function) {
    return function->getBody()->getBeginLoc();
  };
  llvm::stable_sort(functions, [&](const FunctionDecl *left, const FunctionDecl *right) {
    return unit.sources().isBeforeInTranslationUnit(start(left), start(right));
  });
  for (const FunctionDecl *function : functions) {
    const FunctionDecl *pattern = function->getTemplateInstantiationPattern();
    const SourceLocation location = (pattern ? pattern : function)->getLocation();
    const unsigned line = unit.lineOf(location);
    KernelId id{unit.fileOf(location)->path, function->getQualifiedNameAsString()};
    const auto isNamesake = [&](const Kernel &other) {
      return other.id.file == id.file && other.id.name == id.name;
    };
    auto kernel = llvm::find_if(
        kernels_, [&](const Kernel &other) { return isNamesake(other) && other.line == line; });
    if (kernel == kernels_.end()) {
      id.ordinal = llvm::count_if(kernels_, isNamesake);
      kernel = kernels_.insert(kernel, {id, line});
    }
    if (!function->isDependentContext())
      kernel->instances.push_back({&unit, function});
  }
}

std::optional<std::string> Program::findMissingDefinition() const {
  bool hasMain = surroundings_.identifiers.contains("main");
  for (const auto &[usr, entry] : external_) {
    const auto *decl = cast<NamedDecl>(entry.second);
    const auto *function = dyn_cast<FunctionDecl>(decl);
    hasMain |= function && function->isMain() && function->isDefined();
    const auto [first, last] = external_.equal_range(usr);
    if (std::none_of(first, last, [](const auto &same) { return isDefined(same.second.second); }) &&
        !surroundings_.identifiers.contains(decl->getNameAsString()))
      return decl->getNameAsString();
  }
  return hasMain ? std::nullopt : std::optional<std::string>("main");
}

void Program::requireAllMentionsSeen(const Unit &unit, const NamedDecl *decl) const {
  const std::string name = decl->getNameAsString();
  const auto declineIf = [&](bool holds, const std::string &reason) {
    if (holds)
      unit.decline(decl->getLocation(), "'" + name + "' " + reason);
  };
  const char *inactive =
      "is also used in an inactive #if branch, or in a macro that is switched off";
  if (const auto *owner = dyn_cast_or_null<FunctionDecl>(decl->getParentFunctionOrMethod());
      owner && !isExternal(decl)) {
    declineIf(unit.inactiveCodeMentions(name, owner->getBody()->getSourceRange()), inactive);
    return;
  }
  const bool external = isExternal(decl);
  const bool inHeader = isDeclaredInHeader(unit, decl);
  for (const auto &other : units_)
    declineIf((external || other.get() == &unit) && other->inactiveCodeMentions(name), inactive);
  declineIf((external || inHeader) && surroundings_.identifiers.contains(name),
            "is also used in a source that was not analysed");
  declineIf(external && missingDefinition_,
            "may be used from sources that were not given, such as the one that defines '" +
                missingDefinition_.value_or("") + "'; pass them all, or -p BUILD_DIR");
  declineIf(external && inHeader && surroundings_.libraryUnits.contains(indexOf(unit)),
            "is exported by a library, so it may be used from outside the project");
}

std::vector<Located<Expr>> Program::mentions(const Unit &unit, const NamedDecl *decl) const {
  requireAllMentionsSeen(unit, decl);
  std::vector<Located<Expr>> found;
  const auto add = [&](const Unit *owner, const Decl *same) {
    for (const Use &use : owner->uses().of(same))
      found.push_back({owner, use.function, use.reference});
  };
  add(&unit, decl);
  if (!isExternal(decl))
    return found;
  // A unit with a main() of its own belongs to another program, whatever names the two share.
  const auto hasMain = [](const Unit *owner) {
    return llvm::any_of(owner->uses().functions(), [](const auto *each) { return each->isMain(); });
  };
  const bool ownsProgram = hasMain(&unit);
  for (const auto &[usr, entry] : llvm::make_range(external_.equal_range(usrOf(decl)))) {
    if (entry.first == &unit || (ownsProgram && hasMain(entry.first)))
      continue;
    requireAllMentionsSeen(*entry.first, cast<NamedDecl>(entry.second));
    add(entry.first, entry.second);
  }
  return found;
}

std::vector<Located<CallExpr>> Program::calls(const Unit &unit,
                                              const FunctionDecl *function) const {
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  if (function->isMain() || !function->getIdentifier() || (method && method->isVirtual()))
    unit.decline(function->getLocation(),
                 "the callers of '" + function->getNameAsString() + "' are not known");
  std::vector<Located<CallExpr>> found;
  for (const Located<Expr> &mention : mentions(unit, function)) {
    const auto *call =
        dyn_cast_or_null<CallExpr>(mention.unit->uses().consumer(mention.node, mention.function));
    if (!call || bare(call->getCallee()) != mention.node)
      mention.decline("the address of '" + function->getName() + "' is taken");
    found.push_back({mention.unit, mention.function, call});
  }
  return found;
}

std::vector<Located<Expr>> Program::arguments(const Unit &unit,
                                              const ParmVarDecl *parameter) const {
  const auto *function = cast<FunctionDecl>(parameter->getDeclContext());
  std::vector<Located<Expr>> found;
  for (const Located<CallExpr> &call : calls(unit, function)) {
    if (call.unit->hasDirectiveWithin(call.node->getSourceRange()))
      call.decline("the call has an #if inside it");
    found.push_back(call.with(call.node->getArg(parameter->getFunctionScopeIndex())));
  }
  return found;
}

void Program::addLaunches(const Located<Expr> &mention, std::set<const VarDecl *> &followed,
                          std::vector<Launch> &launches) const {
  const UseIndex &uses = mention.unit->uses();
  const Stmt *user = uses.consumer(mention.node, mention.function);
  while (isa_and_nonnull<UnaryOperator, ConditionalOperator>(user))
    user = uses.consumer(user, mention.function);
  if (const auto *launch = dyn_cast_or_null<CUDAKernelCallExpr>(user);
      launch && contains(launch->getCallee(), mention.node)) {
    if (mention.unit->hasDirectiveWithin(launch->getSourceRange()))
      mention.decline("the launch has an #if inside it");
    launches.push_back({mention.unit, mention.function, launch});
    return;
  }
  const auto *comparison = dyn_cast_or_null<BinaryOperator>(user);
  if (onlyConfigures(dyn_cast_or_null<CallExpr>(user)) ||
      (comparison && comparison->isEqualityOp()))
    return;
  const VarDecl *pointer = receiverOf(user, mention.node);
  const bool valueGoesOn =
      isa_and_nonnull<Expr>(user) &&
      !isa_and_nonnull<CompoundStmt, SwitchCase, IfStmt>(uses.consumer(user, mention.function));
  if (!pointer || !isLocal(pointer) || !pointer->getType()->isFunctionPointerType() || valueGoesOn)
    mention.decline("the kernel's address is passed on, so not all its launches are known");
  if (followed.insert(pointer).second)
    for (const Located<Expr> &next : mentions(*mention.unit, pointer))
      addLaunches(next, followed, launches);
}

std::vector<Launch> Program::launches(const Instance &instance) const {
  std::vector<Launch> found;
  std::set<const VarDecl *> followed;
  for (const Located<Expr> &mention : mentions(*instance.unit, instance.function))
    addLaunches(mention, followed, found);
  // It may still be launched by name, through the driver API.
  if (found.empty())
    instance.unit->decline(instance.function->getLocation(), "no launch of the kernel was found");
  return found;
}

void Program::requireEditable(const std::string &path) const {
  if (surroundings_.frozenFiles.contains(path))
    throw Declined(path + " is generated, or included by a source that could not be analysed");
}

bool Program::mayBeMacro(StringRef name) const {
  return llvm::any_of(units_, [&](const auto &unit) {
    const IdentifierTable &table = unit->context().Idents;
    const auto known = table.find(name);
    return (known != table.end() && known->second->hadMacroDefinition()) ||
           llvm::any_of(unit->files(),
                        [&](const auto &file) { return file.second.macros.contains(name); });
  });
}

bool Program::isNameTaken(StringRef name) const {
  return surroundings_.identifiers.contains(name.str()) ||
         llvm::any_of(units_, [&](const auto &unit) {
           const IdentifierTable &table = unit->context().Idents;
           return table.find(name) != table.end() || unit->inactiveCodeMentions(name);
         });
}

std::shared_ptr<const Program> analyse(std::vector<std::shared_ptr<const Unit>> units,
                                       Surroundings surroundings) {
  return std::make_shared<Program>(std::move(units), std::move(surroundings));
}

} // namespace cuopt
