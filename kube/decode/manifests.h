#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <istream>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "kube/decode/kinds.h"
#include "kube/decode/yaml.h"

namespace berth {

struct LocatedYaml {
  YamlNode yaml;
  int lines_before = 0;  // To be added to its lines.
};

// One object of a user's file. It lasts for the visit.
struct Manifest {
  std::string_view api_version;
  std::string_view kind;
  Field object;
  std::string_view file;
  // The same object with its lines. Parses it again, so only for small inputs.
  std::function<LocatedYaml()> locate;
};

// Null for a kind that Berth does not read. What looks like a slip for one that it does, fails.
const ApiKind* KindOf(const Manifest& manifest);

// Reports trouble through Field::Fail, which is given the file, line and object.
using ManifestVisitor = absl::FunctionRef<void(const Manifest&)>;

// Visits each object in YAML or JSON text: documents, and the items of Lists.
absl::Status ReadManifests(std::string_view name, std::istream& bytes, ManifestVisitor visit);

// Each path is a file, a folder whose .yaml, .yml and .json files are read in name order at any
// depth, or "-" for standard input.
absl::Status ReadManifestPaths(std::span<const std::string> paths, ManifestVisitor visit);

}  // namespace berth
