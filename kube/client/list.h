#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "kube/decode/kinds.h"

namespace berth {

struct ListOptions {
  Symbol ns;  // Empty for all.
  std::string labels;
  std::string fields;

  // What an informer holds of the kind. Finished pods are left out, as kube-scheduler leaves them.
  static ListOptions Watched(const ApiKind& kind);
  // With a query that further parameters can be appended to with "&".
  std::string PathOf(const ApiKind& kind) const;
};

// A list in pages. It does no I/O: ask for NextPath() and give it the reply, until it is done.
class ListPager {
 public:
  using Visitor = absl::FunctionRef<void(const Field&)>;

  ListPager(const ApiKind& kind, const ListOptions& options) : path_(options.PathOf(kind)) {}

  std::string NextPath() const;
  absl::Status Read(std::string_view page, Visitor visit);
  bool done() const { return !version_.empty() && next_page_.empty(); }
  // The resourceVersion that the objects were read at.
  const std::string& version() const { return version_; }

 private:
  std::string path_;
  std::string next_page_;
  std::string version_;
  Document document_;
};

// DecodeFromServer, which logs an unreadable object. Null if not even its name can be read.
ObjectPtr DecodeAndLog(const ApiKind& kind, const Field& object);
void LogIfUnreadable(const ApiKind& kind, const Object& object);

}  // namespace berth
