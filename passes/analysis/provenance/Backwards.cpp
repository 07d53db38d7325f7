#include "passes/analysis/provenance/Tracer.h"

namespace cuopt::provenance {

void Tracer::addValue(const Site &outer) {
  addStoresToTemporary(outer);
  const Site site = outer.at(bare(outer.node));
  const Expr *expr = site.node;
  const auto *binary = dyn_cast<BinaryOperator>(expr);
  const auto *unary = dyn_cast<UnaryOperator>(expr);
  const auto *element = dyn_cast<ArraySubscriptExpr>(unary ? bare(unary->getSubExpr()) : expr);
  if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr>(expr) ||
      expr->isNullPointerConstant(site.unit->context(), Expr::NPC_ValueDependentIsNotNull))
    return;
  if (site.path.empty() ? !expr->getType()->isPointerType() : isConverted(outer.node, expr))
    site.unknown();
  if (const auto *cast = dyn_cast<ExplicitCastExpr>(expr)) {
    if (!site.path.empty() && cast->getCastKind() != CK_NoOp &&
        cast->getCastKind() != CK_ConstructorConversion)
      site.unknown();
    addValue(site.at(cast->getSubExpr()));
  } else if (const auto *standard = dyn_cast<CXXDefaultInitExpr>(expr)) {
    addValue(site.at(standard->getExpr()));
  } else if (binary && binary->getOpcode() == BO_Assign) {
    addValue(site.at(binary->getRHS()));
  } else if (binary && binary->isAdditiveOp()) {
    addValue(site.at(binary->getLHS()->getType()->isPointerType() ? binary->getLHS()
                                                                  : binary->getRHS()));
  } else if (const auto *choice = dyn_cast<ConditionalOperator>(expr)) {
    addValue(site.at(choice->getTrueExpr()));
    addValue(site.at(choice->getFalseExpr()));
  } else if (unary && unary->getOpcode() == UO_AddrOf && element) {
    addValue(site.at(element->getBase()));
  } else if (const auto *list = dyn_cast<InitListExpr>(expr)) {
    addList(site, list);
  } else if (const auto *built = dyn_cast<CXXConstructExpr>(expr)) {
    addConstruction(site, built);
  } else if (isa<CallExpr>(expr)) {
    const Site inside = enter(site);
    for (const Expr *result : resultsOf(inside.function))
      addValue(inside.at(result));
  } else {
    addObject(site);
  }
}

void Tracer::addStoresToTemporary(const Site &site) {
  const Expr *expr = site.node->IgnoreParens();
  while (isa<ImplicitCastExpr, FullExpr>(expr))
    expr = cast<Expr>(*expr->child_begin())->IgnoreParens();
  if (isa<MaterializeTemporaryExpr>(expr) && !expr->getType().isConstQualified() &&
      isNew(Task::Contents, expr, site))
    followObject(site.at(expr), {expr, site.path, site.stack});
}

bool Tracer::isConverted(const Expr *outer, const Expr *inner) {
  return outer->getType()->getAsCXXRecordDecl() != inner->getType()->getAsCXXRecordDecl();
}

void Tracer::addList(const Site &site, const InitListExpr *list) {
  const CXXRecordDecl *record = list->getType()->getAsCXXRecordDecl();
  if (record && (record->isUnion() || record->getNumBases() || list->isTransparent() ||
                 llvm::any_of(record->fields(), std::mem_fn(&FieldDecl::isUnnamedBitField))))
    site.unknown();
  // In a member's default, `this` is the object that the list makes.
  for (const Expr *part : list->inits())
    if (isa<CXXDefaultInitExpr>(part) && !findAll<CXXThisExpr>(part).empty())
      site.unknown();
  for (const auto [index, part] : llvm::enumerate(list->inits()))
    if (site.path.empty() || mayMatch(site.path[0], static_cast<std::int64_t>(index)))
      addValue(site.path.empty() ? site.at(part) : site.past(part));
  if (list->hasArrayFiller())
    addValue(site.past(list->getArrayFiller()));
}

void Tracer::addConstruction(const Site &site, const CXXConstructExpr *built) {
  if (built->getConstructor()->isTrivial())
    return;
  const Allocation place{built, site.path, site.stack};
  Site inside = enter(site);
  for (QualType type = built->getType(); type->isArrayType();
       type = type->getAsArrayTypeUnsafe()->getElementType())
    inside = inside.past(built);
  for (const CXXCtorInitializer *each : cast<CXXConstructorDecl>(inside.function)->inits()) {
    if (!each->isMemberInitializer())
      site.unknown();
    if (each->getMember()->getFieldIndex() == inside.path[0])
      addValue(inside.past(each->getInit()));
    for (const CXXThisExpr *self : findAll<CXXThisExpr>(each->getInit()))
      followPointer(inside.behind(0, self), place);
  }
  for (const CXXThisExpr *self : findAll<CXXThisExpr>(inside.function->getBody()))
    followPointer(inside.behind(0, self), place);
}

void Tracer::addObject(const Site &site) {
  const auto *unary = dyn_cast<UnaryOperator>(site.node);
  if (const auto *member = dyn_cast<MemberExpr>(site.node)) {
    const Site whole = site.behind(plainField(site, member)->getFieldIndex(), member->getBase());
    member->isArrow() ? addTarget(whole.behind(0, whole.node)) : addValue(whole);
  } else if (const auto *element = dyn_cast<ArraySubscriptExpr>(site.node)) {
    addTarget(site.behind(site.indexOf(element->getIdx()), element->getBase()));
  } else if (unary && unary->getOpcode() == UO_Deref) {
    addTarget(site.behind(0, unary->getSubExpr()));
  } else if (const VarDecl *variable = variableOf(site.node)) {
    addVariable({site, site.path, stackFor(variable, site.stack)}, variable);
  } else {
    site.unknown();
  }
}

void Tracer::addVariable(const Site &site, const VarDecl *variable) {
  // Only the variable that the search starts from skips mentions, and only that once.
  const std::set<const Expr *> skipped = std::exchange(skipped_, {});
  if (skipped.empty() && !isNew(Task::Contents, variable, site))
    return;
  for (const Site &start : startsOf(site, variable))
    addValue(start);
  if (variable->getType()->isReferenceType())
    return;
  // Each unit has its own declaration of a global, so its name stands for it.
  const void *holder =
      variable->isFileVarDecl() || variable->hasExternalStorage() ? nullptr : variable;
  Allocation place{holder, site.path, site.stack};
  if (!holder)
    place.path.insert(place.path.begin(),
                      static_cast<std::int64_t>(hash_value(variable->getName()) >> 1));
  for (const Site &mention : mentionsOf(site, variable))
    if (!skipped.contains(mention.node))
      followObject(mention, place);
}

void Tracer::addTarget(const Site &outer) {
  const Site site = outer.at(outer.node->IgnoreParens());
  const auto *cast = dyn_cast<CastExpr>(site.node);
  const auto *unary = dyn_cast<UnaryOperator>(site.node);
  const Expr *source = site.node->IgnoreParenCasts();
  if (source->isNullPointerConstant(site.unit->context(), Expr::NPC_ValueDependentIsNotNull))
    return;
  if (llvm::is_contained({"malloc", "calloc"}, libraryName(dyn_cast<CallExpr>(source)))) {
    followPointer(site, {source, site.path, site.stack});
  } else if (const auto *made = dyn_cast<CXXNewExpr>(site.node)) {
    if (made->getNumPlacementArgs())
      site.unknown();
    if (const Expr *start = made->getInitializer())
      addValue(made->isArray() ? site.at(start) : site.past(start));
    followPointer(site, {made, site.path, site.stack});
  } else if (cast && cast->getCastKind() == CK_ArrayToPointerDecay) {
    addValue(site.at(cast->getSubExpr()));
  } else if (cast && (cast->getCastKind() == CK_NoOp || cast->getCastKind() == CK_LValueToRValue)) {
    addTarget(site.at(cast->getSubExpr()));
  } else if (unary && unary->getOpcode() == UO_AddrOf) {
    if (const auto *element = dyn_cast<ArraySubscriptExpr>(unary->getSubExpr()->IgnoreParens()))
      addTarget(site.shifted(site.indexOf(element->getIdx()), 1, element->getBase()));
    else
      addValue(site.past(unary->getSubExpr()));
  } else if (isa<CXXThisExpr>(site.node)) {
    addReceiver(site);
  } else if (isa<CallExpr>(site.node)) {
    const Site inside = enter(site);
    for (const Expr *result : resultsOf(inside.function))
      addTarget(inside.at(result));
  } else {
    addTargetOfVariable(site);
  }
}

void Tracer::addReceiver(const Site &site) {
  if (!isNew(Task::Targets, site.function, site))
    return;
  for (const Site &call : callers(site, site.function))
    if (const Expr *object = objectOf(call.node))
      object->getType()->isPointerType() ? addTarget(call.at(object)) : addValue(call.past(object));
    else if (isa<CXXConstructExpr>(call.node) && !call.node->getType()->isArrayType())
      addValue(call.past(call.node));
    else
      call.unknown();
}

void Tracer::addTargetOfVariable(const Site &site) {
  const VarDecl *pointer = isa<DeclRefExpr>(site.node) ? variableOf(site.node) : nullptr;
  if (!pointer || pointer->getType()->isReferenceType())
    site.unknown();
  const Site own{site, site.path, stackFor(pointer, site.stack)};
  if (!isNew(Task::Targets, pointer, own))
    return;
  for (const Site &start : startsOf(own, pointer))
    addTarget(start);
  for (const Site &mention : mentionsOf(own, pointer)) {
    const Usage usage = mention.unit->uses().usage({mention.node, mention.function});
    if (usage.assigned())
      addTarget(mention.at(usage.assigned()));
    else if (usage.mayModify())
      mention.unknown();
  }
}

} // namespace cuopt::provenance
