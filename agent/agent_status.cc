#include "agent/agent_status.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <vector>

namespace berth::agent {

absl::Status AgentStatus::Ready() const {
  BERTH_RETURN_IF_ERROR(nvidia_smi);
  BERTH_RETURN_IF_ERROR(kubelet);
  return api_server;
}

std::string AgentStatus::RenderMetrics() const {
  using prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&](const std::string& name, const char* help, int64_t value) {
    prometheus::ClientMetric series;
    series.counter.value = series.gauge.value = static_cast<double>(value);
    families.push_back(
        {name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge, {series}});
  };
  add("berth_agent_gpus", "GPUs that nvidia-smi shows.", gpus);
  add("berth_agent_gpus_in_use", "GPUs that pods are known to hold.", gpus_in_use);
  add("berth_agent_unknown_devices", "Device IDs in use that name no whole GPU.", unknown_devices);
  add("berth_agent_syncs_total", "Times that the Node was read and found or made right.", syncs);
  add("berth_agent_writes_total", "Patches of the Node.", writes);
  add("berth_gpu_pods_checked_total", "Pods whose GPUs were compared with the prediction.",
      pods_checked);
  add("berth_gpu_pods_worse_than_predicted_total", "Those whose worst link fell short of it.",
      pods_worse);

  prometheus::MetricFamily up{"berth_agent_source_up", "Whether the last call to it went well.",
                              MetricType::Gauge};
  for (const auto& [source, status] :
       {std::pair("nvidia-smi", &nvidia_smi), {"kubelet", &kubelet}, {"api-server", &api_server}}) {
    prometheus::ClientMetric& series = up.metric.emplace_back();
    series.label = {{"source", source}};
    series.gauge.value = status->ok() ? 1 : 0;
  }
  families.push_back(std::move(up));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace berth::agent
