#pragma once

#include <optional>
#include <string>
#include <string_view>

// Why a text does not parse, where its parser says too little.
namespace berth {

struct SyntaxFault {
  int line = 0;  // From 1.
  std::string cause;
};

// Of text that simdjson refused, which names no place. Unset if the syntax is sound.
std::optional<SyntaxFault> FindJsonFault(std::string_view text);

// The line nearest to `line` that has what editors and web pages put into YAML. Often unset.
std::optional<SyntaxFault> FindYamlSuspect(std::string_view text, int line);

}  // namespace berth
