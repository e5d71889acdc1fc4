#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace re2 {
class RE2;
}

// From an expression's text to a checked tree. Each error says what is wrong or not supported.
namespace berth::cel {

struct Token {
  enum class Type : uint8_t { kEnd, kName, kInt, kString, kPunctuation };

  Type type = Type::kEnd;
  std::string text;  // A string's is its value.
  size_t offset = 0;
};

// The last is kEnd.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view text);

struct Function;

struct Expr {
  enum class Op : uint8_t {
    kBool,
    kInt,
    kString,
    kList,
    kVariable,
    kIndex,          // a[b], and a.b
    kOptionalIndex,  // a[?b], and a.?b
    kHas,
    kAnd,
    kOr,
    kConditional,
    kCall,  // Other operators too. A method's receiver is the first operand.
    // These name a variable for their second operand.
    kBind,
    kAll,
    kExists,
    kExistsOne,
  };

  Op op = Op::kBool;
  std::string text;    // A string, or the name of a variable or a function.
  int64_t number = 0;  // An int or a bool; or after Check, a variable's position on the stack.
  std::vector<Expr> operands;
  bool is_method = false;
  int depth = 1;
  // Set by Check.
  const Function* function = nullptr;
  std::shared_ptr<const re2::RE2> pattern;
};

absl::StatusOr<Expr> Parse(std::string_view text);
// Resolves the names, and refuses the types that the API server would.
absl::Status Check(Expr& expr);

}  // namespace berth::cel
