#include "host/new_project.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"
#include "plugins/api/registry.h"

namespace berth {
namespace {

constexpr std::pair<const char*, const char*> kTemplateFiles[] = {
#include "sdk/template.inc"
};

}  // namespace

absl::StatusOr<NewProject> NewProject::Named(std::string_view name) {
  constexpr size_t kMaxName = 60;
  const auto is_dash = [](char c) { return c == '-' || c == '_'; };
  if (name.empty() || name.size() > kMaxName || !absl::ascii_isalpha(name[0]) ||
      !std::ranges::all_of(name, [&](char c) { return absl::ascii_isalnum(c) || is_dash(c); }))
    return Invalid("{} is not a name such as NodePrice or node-price", Quoted(name));
  NewProject project;
  for (size_t i = 0; i < name.size(); ++i) {
    if (is_dash(name[i])) continue;
    const bool starts_word = i == 0 || is_dash(name[i - 1]) ||
                             (absl::ascii_isupper(name[i]) && !absl::ascii_isupper(name[i - 1]));
    if (starts_word && i > 0) project.stem += '_';
    project.stem += absl::ascii_tolower(name[i]);
    project.plugin += starts_word ? absl::ascii_toupper(name[i]) : name[i];
  }
  if (PluginTypes().contains(project.plugin))
    return Invalid("{} is built in; choose another name", project.plugin);
  const auto renamed = [&](const char* text) {
    return absl::StrReplaceAll(text, {{"MyPlugin", project.plugin}, {"my_plugin", project.stem}});
  };
  for (const auto& [file, text] : kTemplateFiles) project.files[renamed(file)] = renamed(text);
  return project;
}

}  // namespace berth
