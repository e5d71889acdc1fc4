#include "cli/report/doctor.h"

#include "cli/report/screen.h"
#include "cli/report/value.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

std::string_view SeverityName(doctor::Severity severity) {
  return severity == doctor::Severity::kWarning ? "warning" : "error";
}

}  // namespace

std::string Text(const doctor::Report& report) {
  Screen screen;
  if (!report.checked.empty()) screen.Heading("Checked:");
  for (const std::string& what : report.checked) screen.Line(2, what);
  for (const auto& [rule, severity, subject, message, fix] : report.findings) {
    screen.Heading(fmt::format("{}: {} [{}]", SeverityName(severity), subject, rule));
    screen.Line(2, message);
    screen.Line(2, "Fix: " + fix);
  }
  const auto errors =
      std::ranges::count(report.findings, doctor::Severity::kError, &doctor::Finding::severity);
  screen.Heading(fmt::format("{}, {}", Count(errors, "error"),
                             Count(std::ssize(report.findings) - errors, "warning")));
  return screen.Take();
}

std::string Json(const doctor::Report& report) {
  return Dump({{"checked", report.checked},
               {"findings", ListOf(report.findings, [](const doctor::Finding& finding) {
                  return Value{{"rule", finding.rule},
                               {"severity", SeverityName(finding.severity)},
                               {"subject", finding.subject},
                               {"message", finding.message},
                               {"fix", finding.fix}};
                })}});
}

}  // namespace berth::report
