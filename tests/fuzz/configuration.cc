#include "base/text.h"
#include "engine/config_file.h"
#include "engine/scheduler_config.h"
#include "federation/lint/gate.h"
#include "net/address.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

void CheckPlace(const absl::Status& status) {
  Check(status.ok() || Message(status).starts_with("file:"), "an error names the file",
        Message(status));
}

std::string Outline(const Config& config) {
  std::string outline;
  for (const Profile& profile : config.profiles) {
    outline += fmt::format("\n{}:", profile.scheduler_name);
    for (const ProfilePlugin& plugin : profile.plugins)
      outline += fmt::format(" {}={}", plugin.name, plugin.weight);
  }
  return outline;
}

// Given no finder, ParseConfig loads no library and calls no service, whatever the text names.
void CheckOwnConfig(std::string_view text) {
  const absl::StatusOr<Config> config = ParseConfig("file", text);
  CheckPlace(config.status());
  if (!config.ok()) return;
  Check(!config->profiles.empty(), "a configuration has a profile");
  for (const std::string& saved : SavedOtherwise(text)) {
    if (const absl::StatusOr<Config> other = ParseConfig("file", saved); other.ok())
      CheckEqual(Outline(*other), Outline(*config), "saving a file otherwise changes no profile");
  }
}

void CheckAddress(std::string_view text) {
  const absl::StatusOr<Address> address = Address::Parse(text);
  if (Refused(address.status())) return;
  const absl::StatusOr<Address> again = Address::Parse(address->ToString());
  Check(again.ok() && again->host == address->host && again->port == address->port,
        "an address reads back", address->ToString());
}

}  // namespace

// The text is Berth's configuration, kube-scheduler's, a gate and an address in turn.
void FuzzConfiguration(std::string_view text) {
  static const Config kOurs = DefaultConfig().value();
  CheckOwnConfig(text);
  CheckPlace(ParseSchedulerConfig("file", text, kOurs).status());
  CheckPlace(federation::Gate::Parse("file", text).status());
  CheckAddress(text);
}

}  // namespace berth::fuzz
