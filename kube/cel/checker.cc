#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "kube/cel/functions.h"

namespace berth::cel {
namespace {

struct StaticType {
  Type type = Type::kDyn;
  Type item = Type::kDyn;  // Of a list or an optional.
};

bool MayBe(Type a, Type b) { return a == b || a == Type::kDyn || b == Type::kDyn; }

class Checker {
 public:
  absl::Status Whole(Expr& expr) {
    const Type type = Of(expr).type;
    if (!MayBe(type, Type::kBool)) Fail(fmt::format("it gives a {}, not a bool", NameOf(type)));
    return status_;
  }

 private:
  using Op = Expr::Op;

  StaticType Fail(std::string_view why) {
    status_.Update(Invalid("{}", why));
    return {};
  }
  void Require(Type a, Type b) {
    if (!MayBe(a, b)) Fail(fmt::format("a {} stands where a {} must", NameOf(a), NameOf(b)));
  }

  StaticType Of(Expr& expr) {
    switch (expr.op) {
      case Op::kBool:
        return {Type::kBool};
      case Op::kInt:
        return {Type::kInt};
      case Op::kString:
        return {Type::kString};
      case Op::kList:
        return {Type::kList, Common(expr.operands).type};
      case Op::kVariable:
        return Variable(expr);
      case Op::kIndex:
      case Op::kOptionalIndex:
      case Op::kHas:
        return Index(expr);
      case Op::kAnd:
      case Op::kOr:
        for (Expr& operand : expr.operands) Require(Of(operand).type, Type::kBool);
        return {Type::kBool};
      case Op::kConditional:
        Require(Of(expr.operands[0]).type, Type::kBool);
        return Common(std::span(expr.operands).subspan(1));
      case Op::kCall:
        return CallOf(expr);
      default:
        return Macro(expr);
    }
  }

  StaticType Common(std::span<Expr> all) {
    std::optional<StaticType> common;
    for (Expr& each : all) {
      const StaticType type = Of(each);
      if (common) Require(type.type, common->type);
      if (!common || type.type == Type::kDyn) common = type;
    }
    return common.value_or(StaticType());
  }

  StaticType Variable(Expr& expr) {
    for (size_t i = variables_.size(); i-- > 0;) {
      expr.number = static_cast<int64_t>(i);
      if (variables_[i].first == expr.text) return variables_[i].second;
    }
    return Fail(fmt::format("the name {} is not known", Quoted(expr.text)));
  }

  Type FieldOfDevice(const Expr& expr) {
    const dra::Device any;
    const std::string& name = expr.operands[1].text;
    const std::optional<Value> field = Context(any).Find({Type::kDevice}, name);
    if (field && expr.text == ".") return field->type;
    return Fail(fmt::format("a device has no field {}", Quoted(name))).type;
  }

  StaticType Index(Expr& expr) {
    const StaticType outer = Of(expr.operands[0]);
    const Type key = Of(expr.operands[1]).type;
    const Type within = outer.type == Type::kOptional ? outer.item : outer.type;
    if (within != Type::kDyn) Require(key, within == Type::kList ? Type::kInt : Type::kString);
    Type inner = Type::kDyn;
    if (within == Type::kDevice) {
      inner = FieldOfDevice(expr);
    } else if (within == Type::kList) {
      inner = outer.type == Type::kList ? outer.item : Type::kDyn;
    } else if (within == Type::kAttributeDomains) {
      inner = Type::kAttributes;
    } else if (within == Type::kCapacityDomains) {
      inner = Type::kCapacities;
    } else if (within == Type::kCapacities) {
      inner = Type::kQuantity;
    } else if (!MayBe(within, Type::kAttributes)) {
      Fail(fmt::format("a {} has no members", NameOf(within)));
    }
    if (expr.op == Op::kHas) return {Type::kBool};
    if (expr.op == Op::kIndex && outer.type != Type::kOptional) return {inner};
    return {Type::kOptional, inner};
  }

  StaticType Macro(Expr& expr) {
    StaticType variable = Of(expr.operands[0]);
    if (expr.op != Op::kBind) {
      if (!IsMap(variable.type)) Require(variable.type, Type::kList);
      variable = {IsMap(variable.type) ? Type::kString : variable.item};
    }
    variables_.emplace_back(expr.text, variable);
    const StaticType body = Of(expr.operands[1]);
    variables_.pop_back();
    if (expr.op == Op::kBind) return body;
    Require(body.type, Type::kBool);
    return {Type::kBool};
  }

  void CompilePattern(Expr& call) {
    if (call.operands[1].op != Op::kString) {
      Fail("matches() is supported only with a literal pattern");
      return;
    }
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(1 << 18);
    call.pattern = std::make_shared<RE2>(call.operands[1].text, options);
    if (!call.pattern->ok()) Fail("matches(): " + Printable(call.pattern->error()));
  }

  StaticType CallOf(Expr& expr) {
    expr.function = FirstOverload(expr);
    if (expr.function == nullptr)
      return Fail(fmt::format("the function {}() is not supported", expr.text));
    std::vector<StaticType> types;
    std::vector<std::string> names;
    types.reserve(expr.operands.size());
    names.reserve(expr.operands.size());
    for (Expr& operand : expr.operands)
      names.emplace_back(NameOf(types.emplace_back(Of(operand)).type));
    std::optional<Type> result;
    for (const Function* each = expr.function; each != nullptr; each = NextOverload(*each)) {
      if (each->Accepts(types))
        result = result.value_or(each->result) == each->result ? each->result : Type::kDyn;
    }
    if (!result) {
      return Fail(
          fmt::format("{} does not take a {}{}", Quoted(expr.text), Join(names, " and a "),
                      types[0].type == Type::kQuantity ? "; use compareTo(quantity(...))" : ""));
    }
    if (expr.text == "matches") CompilePattern(expr);
    if (expr.text == "==" || expr.text == "!=") Require(types[1].type, types[0].type);
    if (expr.text == "in")
      Require(types[0].type, IsMap(types[1].type) ? Type::kString : types[1].item);
    if (expr.text != "orValue") return {*result};
    Require(types[1].type, types[0].item);
    return {types[0].item};
  }

  std::vector<std::pair<std::string_view, StaticType>> variables_ = {{"device", {Type::kDevice}}};
  absl::Status status_;
};

}  // namespace

absl::Status Check(Expr& expr) { return Checker().Whole(expr); }

}  // namespace berth::cel
