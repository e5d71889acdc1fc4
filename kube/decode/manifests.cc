#include "kube/decode/manifests.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "base/file.h"
#include "base/text.h"
#include "kube/decode/encoding.h"
#include "kube/decode/json_splitter.h"
#include "kube/decode/json_tree.h"
#include "kube/decode/syntax_errors.h"
#include "kube/decode/yaml.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

// The items of a PodList, as the API serves it, do not repeat their kind.
struct ListType {
  std::string api_version;
  std::string item_kind;
  bool may_follow = false;  // The items come before any kind, as they do when keys are sorted.

  static ListType Of(const YamlNode* root) {
    if (root == nullptr) return {};
    const YamlNode* kind = root->Find("kind");
    if (kind == nullptr || !kind->text.ends_with("List")) return {.may_follow = kind == nullptr};
    const YamlNode* version = root->Find("apiVersion");
    return {version != nullptr ? version->text : "", kind->text.substr(0, kind->text.size() - 4)};
  }

  // `head` ends with the bracket that opens the items.
  static ListType OfJson(const std::string& head) {
    JsonDocument document;
    const absl::StatusOr<Field> list = document.Parse(head + "]}");
    if (!list.ok()) return {};
    const YamlNode root = TreeOf(*list);
    return Of(&root);
  }
};

// What an API server wrote has a UID. It is the bulk of a large dump, and repeats no key.
bool MayBeWrittenByHand(const Field& object) {
  const Field metadata = object["metadata"];
  return !metadata.IsObject() || !metadata["uid"].present();
}

bool CanBeKind(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
}

absl::Status WhyNotJson(const JsonPiece& piece) {
  const std::optional<SyntaxFault> fault = FindJsonFault(piece.text);
  return fault ? Invalid("{}: not JSON: {}", piece.line - 1 + fault->line, fault->cause)
               : Within(std::to_string(piece.line), piece.root.status());
}

class ManifestReader {
 public:
  ManifestReader(std::string_view file, ManifestVisitor visit) : file_(file), visit_(visit) {}

  absl::Status ReadYamlNode(const YamlNode& node, const YamlNode* root) {
    if (node.type != YamlNode::Type::kMap) {
      return Invalid("{}: not a Kubernetes object: it must be a mapping with a kind", node.line);
    }
    locate_ = [&node] { return LocatedYaml{node}; };
    document_ = &yaml_document_;
    const absl::StatusOr<Field> object = yaml_document_.ParseAnyDepth(node.ToJson());
    absl::Status status = object.ok() ? Visit(*object, ListType::Of(root)) : object.status();
    if (status.ok()) return status;
    return Within(std::to_string(node.LineOf(document_->error_path())), status);
  }

  absl::Status ReadJsonPiece(const JsonPiece& piece) {
    if (piece.list_head != list_head_) {
      list_head_ = piece.list_head;
      list_type_ = ListType::OfJson(list_head_);
    }
    if (piece.document->truncated() && !(piece.root.ok() && HasUid(*piece.root)))
      return Invalid("{}: nested more than {} deep", piece.line, kMaxNesting);
    if (!piece.root.ok()) return WhyNotJson(piece);
    locate_ = [&piece] { return LocatedYaml{TreeOf(*piece.root, piece.text), piece.line - 1}; };
    document_ = piece.document;
    if (MayBeWrittenByHand(*piece.root)) RefuseRepeatedKeys(*piece.root);
    absl::Status status = Visit(*piece.root, list_type_);
    if (status.ok()) return status;
    const int line = TreeOf(*piece.root, piece.text).LineOf(document_->error_path());
    return Within(std::to_string(piece.line - 1 + line), status);
  }

 private:
  absl::Status Visit(const Field& object, const ListType& list) {
    Manifest manifest{object["apiVersion"].String(), object["kind"].String(), object};
    if (manifest.kind.empty() && !list.item_kind.empty()) {
      manifest = {list.api_version, list.item_kind, object};
    }
    if (manifest.kind.empty() && object["metadata"].present()) {
      object.Fail(list.may_follow
                      ? "kind is missing; give it here, or put the list's kind before its items"
                      : "kind is missing");
    }
    if (manifest.kind.ends_with("List") && object["items"].IsList()) return VisitItems(manifest);
    manifest.file = file_;
    manifest.locate = locate_;
    if (!manifest.kind.empty()) visit_(manifest);
    // It would be skipped as another project's.
    if (!CanBeKind(manifest.kind)) {
      object["kind"].Fail(
          fmt::format("must be ASCII letters and digits, not {}", Quoted(manifest.kind)));
    }
    absl::Status status = document_->status();
    if (status.ok()) return status;
    const std::string name = Printable(object["metadata"]["name"].Text());
    const std::string subject(Trim(fmt::format("{} {}", Printable(manifest.kind), name)));
    return subject.empty() ? status : Within(subject, status);
  }

  // The items that were not streamed: those of a List inside a List, or behind an alias.
  absl::Status VisitItems(const Manifest& list) {
    const ListType type{std::string(list.api_version),
                        std::string(list.kind.substr(0, list.kind.size() - 4))};
    absl::Status status = document_->status();
    const auto outer = locate_;
    list.object["items"].ForEach([&](Field item) {
      locate_ = [item, outer] {
        const auto [yaml, lines_before] = outer();
        return LocatedYaml{TreeOf(item), lines_before + yaml.line - 1};
      };
      if (status.ok()) status = Visit(item, type);
    });
    return status;
  }

  std::string_view file_;
  ManifestVisitor visit_;
  std::function<LocatedYaml()> locate_;
  JsonDocument yaml_document_;
  JsonDocument* document_ = nullptr;  // That of the object being read.
  std::string list_head_;
  ListType list_type_;
};

// Flow-style YAML starts with a brace too, but its first key is bare.
bool LooksLikeJson(std::string_view head) {
  head = Trim(head);
  return head.starts_with('{') && Trim(head.substr(1)).starts_with('"') &&
         head.find("\n---") == std::string_view::npos;
}

absl::StatusOr<std::vector<std::string>> ManifestFilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string extension = absl::AsciiStrToLower(entry->path().extension().string());
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") &&
               !entry->is_directory(ignored)) {
      files.push_back(entry->path().string());
    }
  }
  if (error) return Invalid("{}: {}", folder, error.message());
  if (files.empty()) return Invalid("{}: the folder has no .yaml, .yml or .json file", folder);
  std::ranges::sort(files);
  return files;
}

}  // namespace

const ApiKind* KindOf(const Manifest& manifest) {
  if (const ApiKind* kind = FindApiKind(manifest.api_version, manifest.kind)) return kind;
  const std::string_view group =
      manifest.api_version.substr(0, std::max<size_t>(manifest.api_version.find('/') + 1, 1) - 1);
  // Only a custom resource, whose group has a dot, may share a name with one of these.
  const bool custom = group.find('.') != std::string_view::npos;
  for (const ApiKind& kind : ApiKinds()) {
    if (kind.optional || (custom && kind.group != group) ||
        manifest.kind.size() > kind.name.size() + 1)
      continue;
    if (manifest.kind == kind.name) {
      manifest.object["apiVersion"].Fail(
          fmt::format("must be {} for a {}", kind.ApiVersion(), kind.name));
    } else if (EditDistance(manifest.kind, kind.name) <= 1) {
      manifest.object["kind"].Fail(fmt::format("unknown kind {}; did you mean {}?",
                                               Quoted(manifest.kind), Quoted(kind.name)));
    }
  }
  return nullptr;
}

absl::Status ReadManifests(std::string_view name, std::istream& bytes, ManifestVisitor visit) {
  ASSIGN_OR_RETURN(const auto input, Within(name, Utf8Input::Open(bytes)));
  ManifestReader reader(name, visit);
  std::istream text(input.get());
  const absl::Status status =
      LooksLikeJson(input->Head())
          ? SplitJson(*input, [&](const JsonPiece& piece) { return reader.ReadJsonPiece(piece); })
          : ReadYaml(text, [&](const YamlNode& node, const YamlNode* root) {
              return reader.ReadYamlNode(node, root);
            });
  return status.ok() ? status : Invalid("{}:{}", name, Message(status));
}

absl::Status ReadManifestPaths(std::span<const std::string> paths, ManifestVisitor visit) {
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (path == "-") {
      RETURN_IF_ERROR(ReadManifests("standard input", std::cin, visit));
    } else if (fs::is_directory(path, ignored)) {
      ASSIGN_OR_RETURN(const std::vector<std::string> files, ManifestFilesIn(path));
      RETURN_IF_ERROR(ReadManifestPaths(files, visit));
    } else {
      ASSIGN_OR_RETURN(std::ifstream file, OpenFile(path));
      RETURN_IF_ERROR(ReadManifests(path, file, visit));
    }
  }
  return absl::OkStatus();
}

}  // namespace berth
