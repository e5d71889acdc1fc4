# All that a plugin may include, Berth's own plugins too.
set(BERTH_SDK_HEADERS
  base/status.h base/text.h
  kube/model/capacity_ledger.h kube/model/claim_users.h kube/model/cluster_state.h
  kube/model/cluster_view.h
  kube/model/cluster_writer.h kube/model/describe.h kube/model/device_allocator.h
  kube/model/device_state.h kube/model/devices.h kube/model/domain_tree.h kube/model/pod_claims.h
  kube/model/free_volumes.h kube/model/group_object.h kube/model/labels.h
  kube/model/names.h kube/model/node.h kube/model/node_info.h kube/model/object.h kube/model/pod.h
  kube/model/pod_request.h kube/model/pod_rules.h kube/model/pod_volumes.h kube/model/policies.h
  kube/model/quantity.h kube/model/resources.h kube/model/selector.h kube/model/storage.h
  kube/model/symbol.h kube/model/tracker.h kube/model/version.h kube/model/what_if.h
  kube/model/workload.h
  plugins/api/apportion.h plugins/api/finding.h plugins/api/group_members.h plugins/api/inputs.h
  plugins/api/plugin.h plugins/api/pod_group.h plugins/api/registry.h plugins/api/strategy.h
  plugins/api/volume_findings.h
  sdk/compat.h)
set(BERTH_SDK_TEST_HEADERS
  plugins/testing/builders.h plugins/testing/inputs.h plugins/testing/matchers.h plugins/testing/run.h)

# Berth loads only a library of its own release and ABI. Raise the number when a library built
# against the earlier headers would misbehave: when a field, a virtual function, a signature or an
# inline function changes. tests/e2e/test_sdk.py asks for that decision, and for a new digest,
# whenever the code in the headers changes.
set(BERTH_SDK_ABI 5)
set(BERTH_SDK_REVIEWED_DIGEST 52b3f1a46d06)

set(BERTH_SDK_VERSION ${PROJECT_VERSION}+abi.${BERTH_SDK_ABI})
