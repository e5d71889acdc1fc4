#include "agent/kubelet.h"

#include <grpcpp/create_channel.h>

#include <chrono>

#include "agent/pod_resources.grpc.pb.h"

namespace berth::agent {
namespace {

constexpr std::chrono::seconds kKubeletTimeout{5};
constexpr int kLargestListing = 16 << 20;

}  // namespace

absl::StatusOr<DeviceAllocations> ListAllocations(const Settings& settings) {
  // A channel for each call: one that was kept would back off while a kubelet restarts.
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(kLargestListing);
  const auto kubelet = ::v1::PodResourcesLister::NewStub(grpc::CreateCustomChannel(
      "unix:" + settings.socket, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kKubeletTimeout);
  ::v1::ListPodResourcesResponse listing;
  if (const grpc::Status status = kubelet->List(&context, {}, &listing); !status.ok()) {
    return absl::UnavailableError(
        fmt::format("the kubelet at {}: {}", settings.socket, status.error_message()));
  }

  DeviceAllocations allocations;
  for (const ::v1::PodResources& pod : listing.pod_resources()) {
    for (const ::v1::ContainerResources& container : pod.containers()) {
      for (const ::v1::ContainerDevices& devices : container.devices()) {
        if (devices.resource_name() != settings.resource) continue;
        allocations[{Symbol(pod.namespace_()), Symbol(pod.name())}].insert(
            devices.device_ids().begin(), devices.device_ids().end());
      }
    }
  }
  return allocations;
}

}  // namespace berth::agent
