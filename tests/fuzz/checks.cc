#include "tests/fuzz/checks.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "kube/decode/encoding.h"

namespace berth::fuzz {

void Check(bool holds, std::string_view property, std::string_view seen) {
  if (!holds) throw std::logic_error(fmt::format("broken: {}: {}", property, Printable(seen)));
}

void CheckEqual(std::string_view got, std::string_view want, std::string_view property) {
  if (got != want) Check(false, property, fmt::format("{} is not {}", got, want));
}

void CheckOk(const absl::Status& status, std::string_view property) {
  Check(status.ok(), property, Message(status));
}

bool Refused(const absl::Status& status) {
  if (status.ok()) return false;
  const std::string message = Message(status);
  Check(!message.empty() && Printable(message) == message, "a message is printable", message);
  return true;
}

Field ParseOwn(Document& document, std::string_view json) {
  const absl::StatusOr<Field> root = document.Parse(json);
  Check(root.ok(), "what is written is JSON", json);
  return *root;
}

std::vector<std::string> SavedOtherwise(std::string_view text) {
  const auto is_special = [](char c) { return c == '\r' || c == '\0'; };
  if (std::ranges::any_of(text, is_special) || !IsUtf8(text) || text.starts_with(kUtf8Mark))
    return {};
  std::string crlf;
  std::string wide = "\xFF\xFE";
  for (const char c : text) {
    if (c == '\n') crlf += '\r';
    crlf += c;
    wide += {c, '\0'};
  }
  std::vector<std::string> forms = {fmt::format("{}{}", kUtf8Mark, text), crlf};
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) forms.push_back(wide);
  return forms;
}

}  // namespace berth::fuzz
