#pragma once

#include <absl/container/flat_hash_map.h>
#include <google/protobuf/struct.pb.h>

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/cluster_view.h"

// What a plugin reads beyond Berth's model of the cluster. It names these in Plugin::Inputs. The
// host fetches them outside the lock and stores them in the cluster, so a cycle only looks them up.
// Offline they come from the files, or from one read of the live cluster.
namespace berth {

// The latest result of one watch or query. Each change replaces it whole, which a Tracker sees in
// ObjectChanged. Its key is that of the Watch or the Query.
struct PluginInput : ObjectOf<Kind::kPluginInput> {
  absl::Status status;  // Why there is nothing to read.
};

struct WatchedObject {
  ObjectKey key;
  Labels labels;
  google::protobuf::Struct content;  // The fields that the Watch lists, as the API spells them.

  // At({"status", "nodeName"}).string_value(). What is absent reads as empty or 0.
  const google::protobuf::Value& At(std::initializer_list<std::string_view> path) const;
};

struct WatchedObjects : PluginInput {
  std::map<ObjectKey, std::shared_ptr<const WatchedObject>> by_key;
};

// The objects of any one kind, custom or not.
struct Watch {
  std::string api_version;
  std::string kind;
  // Each of these three narrows it, if it is set.
  std::string ns;
  std::string name;
  std::string label_selector;  // As kubectl's --selector.
  // Paths such as "data" or "status.nodeName". A path goes through a list into each item.
  std::vector<std::string> fields;

  ObjectKey key() const;
  // It fails while the kind is not served, or Berth may not list it.
  absl::StatusOr<const WatchedObjects*> Read(const ClusterView& cluster) const;
};

// The result of an instant query, without the values that are not finite.
class Samples : public PluginInput {
 public:
  struct Series {
    Labels labels;
    double value = 0;
  };

  Samples() = default;
  Samples(absl::Time time, std::vector<Series> series);

  // When Prometheus was asked. Compare it with pods' times and not with the present, so that a
  // snapshot gives the same answer on any day.
  absl::Time time() const { return time_; }
  const std::vector<Series>& series() const { return series_; }
  // The highest value among the series of that node. A series names its node in the label `node`,
  // or else in `instance`, by name or address and with or without a port.
  std::optional<double> Of(const Node& node) const;

 private:
  absl::Time time_;
  std::vector<Series> series_;
  absl::flat_hash_map<Symbol, double> by_host_;
};

// For the Prometheus that the configuration names.
struct Query {
  std::string promql;

  ObjectKey key() const;
  // It fails if Prometheus has not answered within the configuration's maxAge.
  absl::StatusOr<const Samples*> Read(const ClusterView& cluster) const;
};

struct PluginInputs {
  std::vector<Watch> watches;
  std::vector<Query> queries;
  // The annotations that it reads, which `berth snapshot` then keeps. A key may end in "*".
  std::vector<std::string> annotations;
};

}  // namespace berth
