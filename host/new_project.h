#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"

namespace berth {

struct NewProject {
  std::string plugin;  // NodePrice
  std::string stem;    // node_price
  std::map<std::string, std::string> files;

  // sdk/template under another name, which may be spelt either way or with dashes.
  static absl::StatusOr<NewProject> Named(std::string_view name);
};

}  // namespace berth
