#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "engine/configured_inputs.h"
#include "kube/client/client.h"
#include "kube/model/object_sink.h"

namespace berth {

// Keeps a sink current with the plugins' watches and queries, each on a thread of its own, so that
// one that hangs delays nothing else. A failure is logged, counted and tried again. Call it from
// one thread.
class LiveInputs {
 public:
  // `source` is "prometheus" or a kind. It is called on those threads.
  using FailureCounter = std::function<void(std::string_view source)>;

  LiveInputs(Client client, ObjectSink& sink, FailureCounter count_failure);
  ~LiveInputs();

  // Before a configuration comes into force: starts what is new or changed, and waits a few seconds
  // at most for the first results.
  void Start(const ConfiguredInputs& inputs);
  // Afterwards: stops the rest, and takes their results out of the sink.
  void KeepOnly(const ConfiguredInputs& inputs);

 private:
  class Source;

  const Client client_;
  ObjectSink& sink_;
  const FailureCounter count_failure_;
  PrometheusSettings prometheus_;
  std::map<ObjectKey, std::unique_ptr<Source>> sources_;
};

}  // namespace berth
