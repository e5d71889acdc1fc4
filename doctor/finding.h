#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::doctor {

enum class Severity : uint8_t { kWarning, kError };

struct Finding {
  std::string_view rule;
  Severity severity = Severity::kError;
  std::string subject;  // An object, or FILE:LINE.
  std::string message;
  std::string fix;
};

using Findings = std::vector<Finding>;

struct Report {
  std::vector<std::string> checked;  // What was looked at, whatever came of it.
  Findings findings;

  void Add(const Findings& more) { findings.insert(findings.end(), more.begin(), more.end()); }
};

}  // namespace berth::doctor
