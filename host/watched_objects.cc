#include "host/watched_objects.h"

#include "engine/yaml_message.h"
#include "kube/decode/common.h"
#include "kube/decode/served_kind.h"
#include "kube/decode/snapshot.h"

namespace berth {

std::string NameOfKind(const Watch& watch) {
  const std::string_view group = GroupOfVersion(watch.api_version);
  return group.empty() ? watch.kind : fmt::format("{}.{}", watch.kind, group);
}

bool WatchesKind(const Watch& watch, std::string_view api_version, std::string_view kind) {
  return watch.kind == kind && GroupOfVersion(watch.api_version) == GroupOfVersion(api_version);
}

std::shared_ptr<const WatchedObject> DecodeWatched(const Watch& watch, const Field& object,
                                                   std::string_view default_namespace) {
  const Field metadata = object["metadata"];
  auto watched = std::make_shared<WatchedObject>();
  ObjectKey& key = watched->key = {metadata["namespace"].Name(), Symbol(metadata["name"].Text())};
  if (key.ns.empty() && !watch.ns.empty()) key.ns = Symbol(default_namespace);
  watched->labels = DecodeLabels(metadata["labels"]);
  // The loader of the configuration has checked the selector.
  if (key.name.empty() || (!watch.ns.empty() && key.ns != watch.ns) ||
      (!watch.name.empty() && key.name != watch.name) ||
      (!watch.label_selector.empty() &&
       !LabelSelector::Parse(watch.label_selector)->Matches(watched->labels)))
    return nullptr;
  // Through the same cut as in a snapshot, so that a plugin cannot read more live than offline.
  Document cut;
  if (cut.ParseAnyDepth(OnlyFields(object, watch.fields)).ok())
    ReadMessage(cut.root(), watched->content).IgnoreError();
  return watched;
}

ObjectPtr FailedInput(ObjectKey key, const absl::Status& why) {
  auto input = std::make_shared<PluginInput>();
  input->key = std::move(key);
  input->status = why;
  return input;
}

}  // namespace berth
