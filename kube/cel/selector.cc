#include "kube/cel/selector.h"

#include <absl/container/inlined_vector.h>

#include "base/text.h"
#include "kube/cel/functions.h"

namespace berth::cel {
namespace {

class Evaluator {
 public:
  explicit Evaluator(Context& context) : context_(context) {}

  Value Run(const Expr& expr) {
    context_.Charge(1);
    if (context_.gave_up()) return context_.GiveUp();
    switch (expr.op) {
      case Op::kBool:
        return Value::Bool(expr.number != 0);
      case Op::kInt:
        return Value::Int(expr.number);
      case Op::kString:
        return Value::String(expr.text);
      case Op::kList:
        return List(expr);
      case Op::kVariable:
        return variables_[expr.number];
      case Op::kIndex:
      case Op::kOptionalIndex:
      case Op::kHas:
        return Index(expr);
      case Op::kAnd:
      case Op::kOr:
        return Fold(expr.op == Op::kOr, 2, [&](size_t i) { return Run(expr.operands[i]); });
      case Op::kConditional: {
        const Value condition = AsBool(Run(expr.operands[0]));
        return condition.failed() ? condition : Run(expr.operands[condition.Is(true) ? 1 : 2]);
      }
      case Op::kCall:
        return expr.function->run != nullptr ? CallOf(expr) : OrValue(expr);
      case Op::kBind:
        return With(Run(expr.operands[0]), expr.operands[1]);
      default:
        return Loop(expr);
    }
  }

  Value AsBool(const Value& value) {
    return value.failed() || value.type == Type::kBool ? value : Misplaced(value);
  }

 private:
  using Op = Expr::Op;

  Value Misplaced(const Value& value) {
    return Value::Error(context_.Keep(fmt::format("a {} cannot stand here", NameOf(value.type))));
  }

  Value With(const Value& variable, const Expr& body) {
    variables_.push_back(variable);
    const Value result = Run(body);
    variables_.pop_back();
    return result;
  }

  // One operand that is `decisive` settles the result, and absorbs the errors of the others.
  template <typename OperandAt>
  Value Fold(bool decisive, size_t count, OperandAt operand_at) {
    Value result = Value::Bool(!decisive);
    for (size_t i = 0; i < count && !context_.gave_up(); ++i) {
      const Value operand = AsBool(operand_at(i));
      if (operand.Is(decisive)) return operand;
      if (!result.failed()) result = operand;
    }
    return result;
  }

  Value Loop(const Expr& expr) {
    Value range = Run(expr.operands[0]);
    if (IsMap(range.type)) range = context_.List(context_.KeysOf(range));
    if (range.type != Type::kList) return range.failed() ? range : Misplaced(range);
    const std::span<const Value> items = range.list();
    const auto body = [&](size_t i) { return With(items[i], expr.operands[1]); };
    if (expr.op != Op::kExistsOne) return Fold(expr.op == Op::kExists, items.size(), body);
    int64_t count = 0;
    for (size_t i = 0; i < items.size(); ++i) {
      const Value holds = AsBool(body(i));
      if (holds.failed()) return holds;
      count += holds.number;
    }
    return Value::Bool(count == 1);
  }

  Value List(const Expr& expr) {
    std::vector<Value> items;
    for (const Expr& operand : expr.operands) {
      if (items.emplace_back(Run(operand)).failed()) return items.back();
    }
    return context_.List(std::move(items));
  }

  std::optional<Value> Find(const Value& within, const Value& key) {
    if (within.type == Type::kList && key.type == Type::kInt) {
      if (key.number < 0 || key.number >= within.number) return std::nullopt;
      return within.list()[key.number];
    }
    if (within.type < Type::kDevice || key.type != Type::kString) return context_.GiveUp();
    return context_.Find(within, key.text);
  }

  Value Index(const Expr& expr) {
    Value within = Run(expr.operands[0]);
    if (within.failed()) return within;
    const bool optional = expr.op == Op::kOptionalIndex || within.type == Type::kOptional;
    if (within.type == Type::kOptional) {
      if (within.number == 0) return expr.op == Op::kHas ? Value::Bool(false) : within;
      within = within.list()[0];
    }
    const Value key = Run(expr.operands[1]);
    if (key.failed()) return key;
    const std::optional<Value> found = Find(within, key);
    if (expr.op == Op::kHas) return Value::Bool(found.has_value());
    if (optional)
      return context_.List(found ? std::vector{*found} : std::vector<Value>(), Type::kOptional);
    if (found) return *found;
    if (within.type == Type::kList) return Value::Error("index out of range");
    return Value::Error(context_.Keep(fmt::format("no such key: {}", Quoted(key.text))));
  }

  Value OrValue(const Expr& expr) {
    const Value optional = Run(expr.operands[0]);
    if (optional.type != Type::kOptional) return optional.failed() ? optional : Misplaced(optional);
    return optional.number > 0 ? optional.list()[0] : Run(expr.operands[1]);
  }

  Value CallOf(const Expr& expr) {
    absl::InlinedVector<Value, 3> operands;
    for (const Expr& operand : expr.operands) {
      if (operands.emplace_back(Run(operand)).failed()) return operands.back();
      context_.Charge(operands.back().text.size() / 16);
    }
    for (const Function* each = expr.function; each != nullptr; each = NextOverload(*each)) {
      if (each->Accepts(operands)) return each->run({expr, operands, context_});
    }
    std::vector<std::string> types;
    for (const Value& operand : operands) types.emplace_back(NameOf(operand.type));
    return Value::Error(context_.Keep(
        fmt::format("{} does not take a {}", Quoted(expr.text), Join(types, " and a "))));
  }

  Context& context_;
  absl::InlinedVector<Value, 4> variables_ = {Value{Type::kDevice}};
};

class CompiledSelector final : public dra::Selector {
 public:
  explicit CompiledSelector(std::string_view expression)
      : expression_(expression), root_(Parse(expression)) {
    unsupported_ = Message(root_.ok() ? Check(*root_) : root_.status());
  }

  const Symbol& expression() const override { return expression_; }
  const std::string& unsupported() const override { return unsupported_; }

  Result Evaluate(const dra::Device& device) const override {
    if (!unsupported_.empty()) return {Outcome::kUnknown};
    Context context(device);
    Evaluator evaluator(context);
    const Value value = evaluator.AsBool(evaluator.Run(*root_));
    if (context.gave_up()) return {Outcome::kUnknown, Context::kMaxCost};
    if (value.failed()) return {Outcome::kError, context.cost(), std::string(value.text)};
    return {value.Is(true) ? Outcome::kTrue : Outcome::kFalse, context.cost()};
  }

  std::shared_ptr<const Selector> Rewritten(std::string_view expression) const override {
    return Compile(expression);
  }

 private:
  const Symbol expression_;
  absl::StatusOr<Expr> root_;
  std::string unsupported_;
};

}  // namespace

std::shared_ptr<const dra::Selector> Compile(std::string_view expression) {
  return std::make_shared<CompiledSelector>(expression);
}

}  // namespace berth::cel
