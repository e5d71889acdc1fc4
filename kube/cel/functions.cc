#include "kube/cel/functions.h"

#include <absl/numeric/int128.h>
#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "kube/cel/semver.h"
#include "kube/model/quantity.h"

namespace berth::cel {
namespace {

// Of two values of one type.
std::strong_ordering Order(const Value& a, const Value& b) {
  if (a.type != Type::kVersion) return std::tie(a.number, a.text) <=> std::tie(b.number, b.text);
  return Semver::Parse(a.text).value_or(Semver()).Compare(Semver::Parse(b.text).value_or(Semver()));
}

// Values of two types are unequal, but a quantity or a version on the left makes that an error.
Value Equal(const Value& a, const Value& b, Context& context) {
  if (a.type != b.type) {
    return a.type == Type::kQuantity || a.type == Type::kVersion
               ? Value::Error(context.Keep(
                     fmt::format("a {} is compared with a {}", NameOf(a.type), NameOf(b.type))))
               : Value::Bool(false);
  }
  return a.type < Type::kList ? Value::Bool(std::is_eq(Order(a, b))) : context.GiveUp();
}

Value Equals(const Call& call) { return Equal(call.operands[0], call.operands[1], call.context); }
// CEL does not pass on the error of the comparison itself.
Value Differs(const Call& call) { return Value::Bool(!Equals(call).Is(true)); }

Value In(const Call& call) {
  const Value& within = call.operands[1];
  const Value all = IsMap(within.type) ? call.context.List(call.context.KeysOf(within)) : within;
  call.context.Charge(all.list().size());
  return Value::Bool(std::ranges::any_of(all.list(), [&](const Value& item) {
    return Equal(call.operands[0], item, call.context).Is(true);
  }));
}

template <bool (*Holds)(std::partial_ordering) noexcept>
Value Ordered(const Call& call) {
  return Value::Bool(Holds(Order(call.operands[0], call.operands[1])));
}

Value CompareTo(const Call& call) {
  const std::strong_ordering order = Order(call.operands[0], call.operands[1]);
  return Value::Int(static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order)));
}

Value Arithmetic(const Call& call) {
  const absl::int128 a = call.operands.size() == 1 ? 0 : call.operands[0].number;
  const absl::int128 b = call.operands.back().number;
  const char mark = call.expr.text[0];
  absl::int128 result = mark == '*' ? a * b : a + (mark == '-' ? -b : b);
  if (mark == '/' || mark == '%') {
    if (b == 0) return Value::Error("division by zero");
    result = mark == '/' ? a / b : a % b;
  }
  if (result != static_cast<int64_t>(result)) return Value::Error("integer overflow");
  return Value::Int(static_cast<int64_t>(result));
}

Value Not(const Call& call) { return Value::Bool(call.operands[0].Is(false)); }
Value Identity(const Call& call) { return call.operands[0]; }

Value Concatenate(const Call& call) {
  return Value::String(
      call.context.Keep(fmt::format("{}{}", call.operands[0].text, call.operands[1].text)));
}

// Where each code point starts, and then the end. CEL counts those, and not bytes.
std::vector<size_t> CodePointsOf(std::string_view text) {
  std::vector<size_t> starts;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  return starts;
}

Value Size(const Call& call) {
  const Value& value = call.operands[0];
  if (IsMap(value.type)) return Value::Int(std::ssize(call.context.KeysOf(value)));
  if (value.type == Type::kList) return Value::Int(value.number);
  return Value::Int(std::ssize(CodePointsOf(value.text)) - 1);
}

Value Substring(const Call& call) {
  const std::string_view text = call.operands[0].text;
  const std::vector<size_t> starts = CodePointsOf(text);
  const int64_t size = std::ssize(starts) - 1;
  const int64_t from = call.operands[1].number;
  const int64_t to = call.operands.size() > 2 ? call.operands[2].number : size;
  if (from < 0 || from > to || to > size) return Value::Error("index out of range");
  return Value::String(text.substr(starts[from], starts[to] - starts[from]));
}

Value StartsWith(const Call& call) {
  return Value::Bool(call.operands[0].text.starts_with(call.operands[1].text));
}
Value EndsWith(const Call& call) {
  return Value::Bool(call.operands[0].text.ends_with(call.operands[1].text));
}
Value Contains(const Call& call) {
  return Value::Bool(call.operands[0].text.find(call.operands[1].text) != std::string_view::npos);
}

Value Matches(const Call& call) {
  const std::string_view text = call.operands[0].text;
  call.context.Charge((text.size() + 16) * call.expr.pattern->ProgramSize() / 64);
  if (call.context.gave_up()) return call.context.GiveUp();
  return Value::Bool(RE2::PartialMatch({text.data(), text.size()}, *call.expr.pattern));
}

template <char (*Convert)(unsigned char)>
Value InCase(const Call& call) {
  std::string text(call.operands[0].text);
  std::ranges::transform(text, text.begin(), Convert);
  return Value::String(call.context.Keep(std::move(text)));
}

Value NotA(std::string_view what, const Call& call) {
  return Value::Error(
      call.context.Keep(fmt::format("{} is not {}", Quoted(call.operands[0].text), what)));
}

Value ToInt(const Call& call) {
  std::string_view text = call.operands[0].text;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const std::optional<int64_t> number = ParseInt(text);
  return number ? Value::Int(*number) : NotA("an integer", call);
}

Value ToQuantity(const Call& call) {
  const absl::StatusOr<Quantity> quantity = Quantity::Parse(call.operands[0].text);
  if (!quantity.ok()) return NotA("a quantity", call);
  if (quantity->Milli() == kMaxAmount) return call.context.GiveUp();
  return {Type::kQuantity, quantity->Milli()};
}

Value ToVersion(const Call& call) {
  const std::string_view text = call.operands[0].text;
  return Semver::Parse(text) ? Value{Type::kVersion, 0, text} : NotA("a semantic version", call);
}

template <size_t Position>
Value PartOfVersion(const Call& call) {
  return Value::Int(Semver::Parse(call.operands[0].text).value_or(Semver()).numbers[Position]);
}

Value HasValue(const Call& call) { return Value::Bool(call.operands[0].number > 0); }

constexpr bool kMethod = true;

// Overloads are next to each other. The evaluator runs orValue itself, since it is lazy.
constexpr auto kFunctions = std::to_array<Function>({
    {"==", false, "**", Type::kBool, Equals},
    {"!=", false, "**", Type::kBool, Differs},
    {"in", false, "*l", Type::kBool, In},
    {"in", false, "*m", Type::kBool, In},
    {"<", false, "ii", Type::kBool, Ordered<std::is_lt>},
    {"<", false, "ss", Type::kBool, Ordered<std::is_lt>},
    {"<", false, "bb", Type::kBool, Ordered<std::is_lt>},
    {"<=", false, "ii", Type::kBool, Ordered<std::is_lteq>},
    {"<=", false, "ss", Type::kBool, Ordered<std::is_lteq>},
    {"<=", false, "bb", Type::kBool, Ordered<std::is_lteq>},
    {">", false, "ii", Type::kBool, Ordered<std::is_gt>},
    {">", false, "ss", Type::kBool, Ordered<std::is_gt>},
    {">", false, "bb", Type::kBool, Ordered<std::is_gt>},
    {">=", false, "ii", Type::kBool, Ordered<std::is_gteq>},
    {">=", false, "ss", Type::kBool, Ordered<std::is_gteq>},
    {">=", false, "bb", Type::kBool, Ordered<std::is_gteq>},
    {"!", false, "b", Type::kBool, Not},
    {"-", false, "i", Type::kInt, Arithmetic},
    {"-", false, "ii", Type::kInt, Arithmetic},
    {"+", false, "ii", Type::kInt, Arithmetic},
    {"+", false, "ss", Type::kString, Concatenate},
    {"*", false, "ii", Type::kInt, Arithmetic},
    {"/", false, "ii", Type::kInt, Arithmetic},
    {"%", false, "ii", Type::kInt, Arithmetic},
    {"size", false, "s", Type::kInt, Size},
    {"size", false, "l", Type::kInt, Size},
    {"size", false, "m", Type::kInt, Size},
    {"size", kMethod, "s", Type::kInt, Size},
    {"size", kMethod, "l", Type::kInt, Size},
    {"size", kMethod, "m", Type::kInt, Size},
    {"int", false, "i", Type::kInt, Identity},
    {"int", false, "s", Type::kInt, ToInt},
    {"quantity", false, "s", Type::kQuantity, ToQuantity},
    {"semver", false, "s", Type::kVersion, ToVersion},
    {"compareTo", kMethod, "qq", Type::kInt, CompareTo},
    {"compareTo", kMethod, "vv", Type::kInt, CompareTo},
    {"isGreaterThan", kMethod, "qq", Type::kBool, Ordered<std::is_gt>},
    {"isGreaterThan", kMethod, "vv", Type::kBool, Ordered<std::is_gt>},
    {"isLessThan", kMethod, "qq", Type::kBool, Ordered<std::is_lt>},
    {"isLessThan", kMethod, "vv", Type::kBool, Ordered<std::is_lt>},
    {"major", kMethod, "v", Type::kInt, PartOfVersion<0>},
    {"minor", kMethod, "v", Type::kInt, PartOfVersion<1>},
    {"patch", kMethod, "v", Type::kInt, PartOfVersion<2>},
    {"startsWith", kMethod, "ss", Type::kBool, StartsWith},
    {"endsWith", kMethod, "ss", Type::kBool, EndsWith},
    {"contains", kMethod, "ss", Type::kBool, Contains},
    {"matches", kMethod, "ss", Type::kBool, Matches},
    {"matches", false, "ss", Type::kBool, Matches},
    {"lowerAscii", kMethod, "s", Type::kString, InCase<absl::ascii_tolower>},
    {"upperAscii", kMethod, "s", Type::kString, InCase<absl::ascii_toupper>},
    {"substring", kMethod, "si", Type::kString, Substring},
    {"substring", kMethod, "sii", Type::kString, Substring},
    {"hasValue", kMethod, "o", Type::kBool, HasValue},
    {"orValue", kMethod, "o*", Type::kDyn},
});

}  // namespace

bool Function::Accepts(size_t position, Type type) const {
  constexpr std::string_view kLetters = "*?bisqvlo?mmmm";  // By Type.
  const char letter = kLetters[static_cast<size_t>(type)];
  return letter == '*' || parameters[position] == '*' || parameters[position] == letter;
}

const Function* FirstOverload(const Expr& call) {
  for (const Function& function : kFunctions) {
    if (function.name == call.text && function.is_method == call.is_method &&
        function.parameters.size() == call.operands.size())
      return &function;
  }
  return nullptr;
}

const Function* NextOverload(const Function& function) {
  if (&function == &kFunctions.back()) return nullptr;
  const Function* next = &function + 1;
  const bool alike = next->name == function.name && next->is_method == function.is_method &&
                     next->parameters.size() == function.parameters.size();
  return alike ? next : nullptr;
}

}  // namespace berth::cel
