#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/cel/syntax.h"

namespace berth::cel {
namespace {

// Both bound the recursion. A chain of || is as deep as it is long.
constexpr int kMaxBrackets = 32;
constexpr int kMaxDepth = 250;

// By precedence, the loosest first. Spaces are on both sides of each.
constexpr auto kBinaryOperators =
    std::to_array<std::string_view>({" || ", " && ", " == != < <= > >= in ", " + - ", " * / % "});

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  absl::StatusOr<Expr> Whole() {
    Expr expr = Conditional();
    if (Peek().type != Token::Type::kEnd) Unexpected();
    BERTH_RETURN_IF_ERROR(status_);
    return expr;
  }

 private:
  using Op = Expr::Op;

  // After a failure only the end is seen, so every loop stops.
  const Token& Peek() const { return status_.ok() ? tokens_[at_] : tokens_.back(); }
  bool Take(std::string_view text) {
    const bool found = Peek().type != Token::Type::kString && Peek().text == text;
    at_ += found ? 1 : 0;
    return found;
  }
  void Expect(std::string_view text) {
    if (!Take(text)) Fail(fmt::format("expected {}", Quoted(text)));
  }
  void Fail(std::string_view why) {
    status_.Update(Invalid("at character {}: {}", tokens_[at_].offset + 1, why));
  }
  void Unexpected() {
    Fail(Peek().type == Token::Type::kEnd ? "it ends too soon"
                                          : "unexpected " + Quoted(Peek().text));
  }
  std::string Name() {
    if (Peek().type == Token::Type::kName) return tokens_[at_++].text;
    Fail("expected a name");
    return "";
  }

  Expr Finish(Expr expr) {
    for (const Expr& operand : expr.operands) expr.depth = std::max(expr.depth, operand.depth + 1);
    if (expr.depth > kMaxDepth) Fail("it is nested too deeply");
    return expr;
  }
  template <typename... Operands>
  Expr Make(Op op, std::string text, Operands... operands) {
    Expr expr{op, std::move(text)};
    (expr.operands.push_back(std::move(operands)), ...);
    return Finish(std::move(expr));
  }

  Expr Conditional() {
    const absl::Cleanup leave = [this] { --brackets_; };
    if (++brackets_ > kMaxBrackets) Fail("it is nested too deeply");
    if (!status_.ok()) return {};
    Expr condition = Binary(0);
    if (!Take("?")) return condition;
    Expr then = Binary(0);
    Expect(":");
    return Make(Op::kConditional, "", std::move(condition), std::move(then), Conditional());
  }

  Expr Binary(size_t level) {
    if (level == kBinaryOperators.size()) return Unary();
    Expr left = Binary(level + 1);
    while (Peek().type != Token::Type::kString &&
           kBinaryOperators[level].find(' ' + Peek().text + ' ') != std::string_view::npos) {
      const std::string& mark = tokens_[at_++].text;
      const Op op = level > 1 ? Op::kCall : std::array{Op::kOr, Op::kAnd}[level];
      left = Make(op, mark, std::move(left), Binary(level + 1));
    }
    return left;
  }

  Expr Unary() {
    const std::string mark = Peek().text;
    size_t count = 0;
    while ((mark == "!" || mark == "-") && Take(mark)) ++count;
    Expr operand = Member();
    // CEL drops them in pairs, whatever the operand's type.
    return count % 2 == 0 ? std::move(operand) : Make(Op::kCall, mark, std::move(operand));
  }

  Expr Member() {
    Expr expr = Primary();
    while (true) {
      const bool bracket = Take("[");
      if (!bracket && !Take(".")) return expr;
      const Op op = Take("?") ? Op::kOptionalIndex : Op::kIndex;
      if (bracket) {
        expr = Make(op, "[]", std::move(expr), Conditional());
        Expect("]");
      } else if (std::string name = Name(); op == Op::kIndex && Take("(")) {
        expr = Method(std::move(expr), std::move(name));
      } else {
        expr = Make(op, ".", std::move(expr), Make(Op::kString, std::move(name)));
      }
    }
  }

  Expr WithOperands(Expr expr, std::string_view closing) {
    while (status_.ok() && !Take(closing)) {
      expr.operands.push_back(Conditional());
      if (Take(closing)) break;
      Expect(",");
    }
    return Finish(std::move(expr));
  }

  Expr Method(Expr receiver, std::string name) {
    const bool binds = name == "bind" && receiver.op == Op::kVariable && receiver.text == "cel";
    if (binds || name == "all" || name == "exists" || name == "exists_one") {
      const Op search = name == "exists" ? Op::kExists : Op::kExistsOne;
      const Op loop = name == "all" ? Op::kAll : search;
      Expr macro{binds ? Op::kBind : loop, Name()};
      Expect(",");
      if (!binds) macro.operands.push_back(std::move(receiver));
      macro = WithOperands(std::move(macro), ")");
      if (macro.operands.size() != 2) Fail(fmt::format("this form of {} is not supported", name));
      return macro;
    }
    Expr call = Make(Op::kCall, std::move(name), std::move(receiver));
    call.is_method = true;
    return WithOperands(std::move(call), ")");
  }

  Expr Has() {
    Expr field = Conditional();
    Expect(")");
    if (field.op != Op::kIndex || field.text != ".") Fail("has() takes a field, such as a.b");
    field.op = Op::kHas;
    return field;
  }

  Expr Primary() {
    if (Take("[")) return WithOperands({Op::kList}, "]");
    if (Take("(")) {
      Expr inner = Conditional();
      Expect(")");
      return inner;
    }
    const Token& token = Peek();
    if (token.type == Token::Type::kEnd || token.type == Token::Type::kPunctuation) {
      Unexpected();
      return {};
    }
    ++at_;
    if (token.type == Token::Type::kString) return {Op::kString, token.text};
    if (token.type == Token::Type::kInt) return {Op::kInt, "", *ParseInt(token.text)};
    if (token.text == "true" || token.text == "false")
      return {Op::kBool, "", token.text == "true" ? 1 : 0};
    if (!Take("(")) return {Op::kVariable, token.text};
    return token.text == "has" ? Has() : WithOperands({Op::kCall, token.text}, ")");
  }

  const std::vector<Token> tokens_;
  size_t at_ = 0;
  int brackets_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Expr> Parse(std::string_view text) {
  constexpr size_t kMaxLength = 10'240;  // The API server's limit.
  if (text.size() > kMaxLength) return Invalid("it is longer than {} bytes", kMaxLength);
  BERTH_ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(text));
  return Parser(std::move(tokens)).Whole();
}

}  // namespace berth::cel
