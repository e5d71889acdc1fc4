#pragma once

#include <absl/functional/function_ref.h>

#include <streambuf>
#include <string_view>

#include "base/status.h"
#include "kube/decode/document.h"

// YAML as kubectl reads it: version 1.1, with aliases and merge keys.
namespace berth {

// `list` is what has been read so far of the List that holds the value, and absent when the value
// is a whole document. Both last for the visit.
using YamlVisitor = absl::FunctionRef<absl::Status(Document& value, const Field& list)>;

// Visits each document that is not empty. The members of a top-level `items` list are visited one
// by one and dropped, so that a huge List takes the memory of one object. Errors start with
// "LINE: ".
absl::Status ReadYaml(std::streambuf& text, YamlVisitor visit);

// The only document of a small file, in any encoding. Errors start with "NAME:LINE: ".
absl::StatusOr<Document> ParseYamlFile(std::string_view name, std::string_view content);

}  // namespace berth
