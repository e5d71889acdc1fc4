#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/cel/syntax.h"

namespace berth::cel {
namespace {

// The longer ones first.
constexpr auto kPunctuation =
    std::to_array<std::string_view>({"==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "?", ":",
                                     ".",  ",",  "(",  ")",  "[",  "]",  "+", "-", "*", "/", "%"});

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsQuote(char c) { return c == '"' || c == '\''; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  absl::StatusOr<Token> Next() {
    SkipSpace();
    start_ = at_;
    if (at_ == text_.size()) return Make(Token::Type::kEnd, "");
    if (IsQuote(Peek())) return String(/*raw=*/false);
    if (IsInName(Peek())) return Word();
    for (const std::string_view mark : kPunctuation) {
      if (!text_.substr(at_).starts_with(mark)) continue;
      at_ += mark.size();
      return Make(Token::Type::kPunctuation, mark);
    }
    return Fail(Peek() == '{' ? "maps and messages are not supported" : "unexpected character");
  }

 private:
  char Peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  Token Make(Token::Type type, std::string_view text) const {
    return {type, std::string(text), start_};
  }
  absl::Status Fail(std::string_view why) const {
    return Invalid("at character {}: {}", start_ + 1, why);
  }

  void SkipSpace() {
    while (absl::ascii_isspace(Peek()) || (Peek() == '/' && Peek(1) == '/'))
      at_ = Peek() == '/' ? std::min(text_.find('\n', at_), text_.size()) : at_ + 1;
  }

  absl::StatusOr<Token> Word() {
    while (IsInName(Peek())) ++at_;
    const std::string_view word = text_.substr(start_, at_ - start_);
    if (IsQuote(Peek()) && (word == "r" || word == "R")) return String(/*raw=*/true);
    if (!absl::ascii_isdigit(word[0])) return Make(Token::Type::kName, word);
    if (!ParseInt(word) || (Peek() == '.' && absl::ascii_isdigit(Peek(1))))
      return Fail("only decimal integers are supported");
    return Make(Token::Type::kInt, word);
  }

  absl::StatusOr<Token> String(bool raw) {
    constexpr std::string_view kEscapes = "\\\"'`?ntr";
    constexpr std::string_view kEscaped = "\\\"'`?\n\t\r";
    const char quote = text_[at_++];
    if (Peek() == quote && Peek(1) == quote) return Fail("triple quotes are not supported");
    std::string value;
    for (; Peek() != quote; ++at_) {
      if (at_ >= text_.size() || Peek() == '\n') return Fail("the string does not end");
      if (raw || Peek() != '\\') {
        value += Peek();
        continue;
      }
      ++at_;
      const size_t escape = kEscapes.find(Peek());
      if (escape == std::string_view::npos) return Fail("the escape is not supported");
      value += kEscaped[escape];
    }
    ++at_;
    return Make(Token::Type::kString, value);
  }

  const std::string_view text_;
  size_t at_ = 0;
  size_t start_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Token>> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (Lexer lexer(text); tokens.empty() || tokens.back().type != Token::Type::kEnd;) {
    BERTH_ASSIGN_OR_RETURN(Token token, lexer.Next());
    tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace berth::cel
