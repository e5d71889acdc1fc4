#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kube/decode/document.h"

namespace berth::fuzz {

// Throws unless it holds. `seen` is shown beside the property.
void Check(bool holds, std::string_view property, std::string_view seen = "");
void CheckEqual(std::string_view got, std::string_view want, std::string_view property);
void CheckOk(const absl::Status& status, std::string_view property);

// Whether it is a failure. If so, its message must be fit for a terminal.
bool Refused(const absl::Status& status);

// `json`, which Berth wrote and must be able to read.
Field ParseOwn(Document& document, std::string_view json);

// The same text with a byte order mark, with CRLF and, if it is ASCII, as UTF-16. Empty if it has
// been saved in some such way already.
std::vector<std::string> SavedOtherwise(std::string_view text);

}  // namespace berth::fuzz
