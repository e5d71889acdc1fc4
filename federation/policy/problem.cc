#include "federation/policy/problem.h"

#include <algorithm>

#include "base/text.h"

namespace berth::federation {

void Tidy(Problems& problems) {
  std::ranges::sort(problems);
  problems.erase(std::ranges::unique(problems).begin(), problems.end());
}

absl::Status UnusableAsError(Problems problems) {
  Tidy(problems);
  std::vector<std::string> lines;
  for (const auto& [place, rule, severity, message] : problems) {
    if (severity == Severity::kUnusable)
      lines.push_back(Printable(fmt::format("{}:{}: {}", place.file, place.line, message)));
  }
  return lines.empty() ? absl::OkStatus() : Invalid("{}", Join(lines, "\n"));
}

}  // namespace berth::federation
