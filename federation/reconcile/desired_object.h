#pragma once

#include <string>
#include <vector>

#include "federation/policy/json.h"
#include "federation/reconcile/store.h"

// Objects that Berth owns, and the writes that keep them as it wants them.
namespace berth::federation {

// A manifest with the marks of its owner.
struct DesiredObject {
  ObjectId id;
  std::string json;
  Symbol hash;

  static DesiredObject Of(ObjectId id, Json manifest, const Symbol& hub);
};

// Whether `live` says all that `wanted` does. An empty value is as good as none, and a list may
// have more items, since an API server drops the one and others may add the other.
bool Contains(const Json& live, const Json& wanted);

// Whether the store has it as packed, and undisturbed since.
bool IsInPlace(const DesiredObject& desired, Store& store);

// `live` is null if the store has no copy of ours. Another's object is never written over.
Write Applying(const ObjectId& id, Json manifest, const Stored* live, bool adopt);
// Each of these two is refused if the object has changed. In a member, only Remove() deletes.
Write Patching(const ObjectId& id, const Stored& live, Json change);
Write Deleting(const ObjectId& id, const Stored& live);
// Takes Berth's marks off it.
Write Releasing(const ObjectId& id, const Stored& live);
Write SettingFinalizer(const ObjectId& id, const Stored& live, bool wanted);
Write SettingStatus(const ObjectId& id, const Stored& live, const Json& status);

// A merge patch's body.
Json Annotating(std::string_view key, Json value);

}  // namespace berth::federation
