#include "kube/decode/manifests.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "kube/decode/encoding.h"
#include "kube/decode/folders.h"
#include "kube/decode/gzip_input.h"
#include "kube/decode/json_splitter.h"
#include "kube/decode/syntax_errors.h"
#include "kube/decode/yaml.h"

namespace berth {
namespace {

// The items of a PodList, as the API serves it, do not repeat their kind.
struct ListType {
  std::string api_version;
  std::string item_kind;
  bool may_follow = false;  // The items come before any kind, as they do when keys are sorted.

  static ListType Of(const Field& list) {
    if (!list.present()) return {};
    const Field kind = list.Find("kind");
    if (!kind.IsString() || !kind.String().ends_with("List"))
      return {.may_follow = !list.Has("kind")};
    const Field version = list.Find("apiVersion");
    return {version.IsScalar() ? version.Text() : "",
            std::string(kind.String().substr(0, kind.String().size() - 4))};
  }

  // `head` ends with the bracket that opens the items.
  static ListType OfJson(const std::string& head) {
    Document document;
    const absl::StatusOr<Field> list = document.Parse(head + "]}");
    return list.ok() ? Of(*list) : ListType();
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

void RefuseIncompleteList(const Manifest& manifest) {
  const Field& list = manifest.object;
  if (!list.Has("items")) return;
  // kubectl prints apiVersion, items and then kind.
  if (manifest.kind.empty() && !manifest.api_version.empty())
    list.Fail("the List is cut short: it has items, but no kind after them; dump it again");
  const Field token = list.Find("metadata").Find("continue");
  if (manifest.kind.ends_with("List") && token.IsString() && !token.String().empty())
    token.Fail("this is one page of a longer list; dump it with `kubectl get`, which joins them");
}

class ManifestReader {
 public:
  ManifestReader(std::string_view file, const ApiKind* kind, ManifestVisitor visit)
      : file_(file), visit_(visit) {
    if (kind != nullptr) file_type_ = {kind->ApiVersion(), std::string(kind->name)};
  }

  absl::Status ReadYamlValue(Document& value, const Field& list) {
    const Field& object = value.root();
    // As from `yq .items`.
    const bool is_array = object.IsList() && !list.present() &&
                          std::ranges::all_of(object.Items(), [](const Field& item) {
                            return item.IsObject() && item.Has("kind");
                          });
    if (!object.IsObject() && !is_array)
      return Invalid("{}: not a Kubernetes object: it must be a mapping with a kind",
                     object.line());
    document_ = &value;
    absl::Status status = is_array ? VisitEach(object, {}) : Visit(object, ListType::Of(list), "");
    if (status.ok()) return status;
    return Within(std::to_string(object.LineOf(value.error_path())), status);
  }

  absl::Status ReadJsonPiece(const JsonPiece& piece) {
    if (piece.list_head != list_head_) {
      list_head_ = piece.list_head;
      list_type_ = ListType::OfJson(list_head_);
    }
    if (piece.document->truncated() && !(piece.root.ok() && HasUid(*piece.root)))
      return Invalid("{}: nested more than {} deep", piece.line, kMaxNesting);
    if (!piece.root.ok()) return WhyNotJson(piece);
    document_ = piece.document;
    json_line_ = piece.line;
    if (MayBeWrittenByHand(*piece.root)) piece.root->RefuseRepeatedKeys();
    absl::Status status = Visit(*piece.root, list_type_, piece.text);
    if (status.ok()) return status;
    const Document located = Document::CopyOf(*piece.root, piece.text, piece.line);
    return Within(std::to_string(located.root().LineOf(document_->error_path())), status);
  }

 private:
  absl::Status Visit(const Field& object, const ListType& list, std::string_view json) {
    Manifest manifest{
        object["apiVersion"].String(), object["kind"].String(), object, file_, json, json_line_};
    if (manifest.kind.empty() && !object.Has("items")) {
      const ListType& type = list.item_kind.empty() ? file_type_ : list;
      if (!type.item_kind.empty()) manifest.api_version = type.api_version;
      manifest.kind = type.item_kind;
    }
    // A bundle's list may not say what it is.
    if (manifest.kind.empty() && !file_type_.item_kind.empty()) return absl::OkStatus();
    RefuseIncompleteList(manifest);
    if (manifest.kind.empty() && object["metadata"].present()) {
      object.Fail(list.may_follow
                      ? "kind is missing; give it here, or put the list's kind before its items"
                      : "kind is missing");
    }
    if (manifest.kind.ends_with("List") && object["items"].IsList()) return VisitItems(manifest);
    if (!manifest.kind.empty()) visit_(manifest);
    // Otherwise it would be skipped as an unknown custom resource.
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
    return VisitEach(list.object["items"], type);
  }

  absl::Status VisitEach(const Field& items, const ListType& type) {
    absl::Status status = document_->status();
    items.ForEach([&](Field item) {
      if (status.ok()) status = Visit(item, type, "");
    });
    return status;
  }

  std::string_view file_;
  ManifestVisitor visit_;
  int json_line_ = 1;
  Document* document_ = nullptr;  // That of the object being read.
  std::string list_head_;
  ListType list_type_;
  ListType file_type_;
};

// Flow-style YAML starts with a bracket too, but its first key is bare.
bool LooksLikeJson(std::string_view head) {
  head = Trim(head.substr(0, head.find(kStartOfLogs)));
  const std::string_view object = head.starts_with('[') ? Trim(head.substr(1)) : head;
  return object.starts_with('{') && Trim(object.substr(1)).starts_with('"') &&
         head.find("\n---") == std::string_view::npos;
}

absl::Status Read(std::string_view name, std::istream& bytes, const ApiKind* kind,
                  ManifestVisitor visit) {
  BERTH_ASSIGN_OR_RETURN(const auto input, Within(name, Utf8Input::Open(bytes)));
  ManifestReader reader(name, kind, visit);
  const absl::Status status =
      LooksLikeJson(input->Head())
          ? SplitJson(*input, [&](const JsonPiece& piece) { return reader.ReadJsonPiece(piece); })
          : ReadYaml(*input, [&](Document& value, const Field& list) {
              return reader.ReadYamlValue(value, list);
            });
  return status.ok() ? status : Invalid("{}:{}", name, Message(status));
}

absl::Status Read(const ManifestFile& file, ManifestVisitor visit) {
  const std::string name = file.path == "-" ? "standard input" : file.path;
  if (name.ends_with(".tar.gz") || name.ends_with(".tgz"))
    return Invalid("{}: unpack it, and pass the folder; or for a chart, run `helm template`", name);
  GzipInput input(file.path);
  BERTH_RETURN_IF_ERROR(Within(name, input.status()));
  std::istream bytes(&input);
  const absl::Status status = Read(name, bytes, file.kind, visit);
  // What a broken archive does to the text is not the cause.
  return input.status().ok() ? status : Within(name, input.status());
}

}  // namespace

const ApiKind* KindOf(const Manifest& manifest) {
  if (const ApiKind* kind = FindApiKind(manifest.api_version, manifest.kind)) return kind;
  const std::string_view group =
      manifest.api_version.substr(0, std::max<size_t>(manifest.api_version.find('/') + 1, 1) - 1);
  // Only a custom resource, whose group has a dot, may share a name with one of these.
  const bool custom = group.find('.') != std::string_view::npos;
  for (const ApiKind& kind : ApiKinds()) {
    if (kind.kind == Kind::kVolumeReplica || (custom && kind.group != group) ||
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
  return Read(name, bytes, nullptr, visit);
}

absl::Status ReadManifestPaths(std::span<const std::string> paths, ManifestVisitor visit) {
  for (const std::string& path : paths) {
    std::vector<ManifestFile> files = {{path}};
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
      BERTH_ASSIGN_OR_RETURN(files, ManifestFilesIn(path));
    }
    for (const ManifestFile& file : files) BERTH_RETURN_IF_ERROR(Read(file, visit));
  }
  return absl::OkStatus();
}

}  // namespace berth
