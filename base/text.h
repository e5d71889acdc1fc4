#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Debian builds Abseil with a string_view of its own, so its string helpers do not take ours.
namespace berth {

std::string_view Trim(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, std::string_view separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);

// The whole of `text` as a decimal integer.
std::optional<int64_t> ParseInt(std::string_view text);

// Appends `text` as a JSON string, with its quotes.
void AppendJsonString(std::string& out, std::string_view text);
std::string JsonString(std::string_view text);

// `text` with control characters spelled out, so that it cannot steer a terminal.
std::string Printable(std::string_view text);

// At most so many bytes, and no part of a character.
std::string_view Prefix(std::string_view text, size_t most);

// A user's value for a message: in quotes, printable, and cut if it is long.
std::string Quoted(std::string_view text);

// The same on every machine and in every release.
uint64_t StableHash(std::string_view text);

// Insertions, deletions, replacements and swaps that turn `a` into `b`, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b);

// `unknown WHAT "name"; did you mean "nearest"? Valid: ...`
std::string UnknownName(std::string_view what, std::string_view name,
                        std::span<const std::string> valid);

}  // namespace berth
