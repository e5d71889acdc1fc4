#pragma once

#include "doctor/deployed.h"
#include "doctor/finding.h"
#include "kube/client/connection.h"

namespace berth::doctor {

struct Request {
  std::optional<Connection> cluster;  // With none, only the files are checked.
  std::string scheduler_config;       // These two are paths, or empty.
  std::string berth_config;
  std::vector<std::string> metrics_urls;
  std::optional<Program> caller_runs;  // Whose rights the caller's own credentials must have.
};

// Fails only on a bad request. What is wrong with the installation is in the report.
absl::StatusOr<Report> Examine(const Request& request);

}  // namespace berth::doctor
