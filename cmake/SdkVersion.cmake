# All that a plugin may see.
set(BERTH_SDK_HEADERS
  base/status.h
  kube/model/cluster_state.h kube/model/labels.h kube/model/names.h kube/model/node.h
  kube/model/node_info.h kube/model/object.h kube/model/pod.h kube/model/pod_request.h
  kube/model/pod_rules.h kube/model/quantity.h kube/model/rehearsal.h kube/model/resources.h
  kube/model/selector.h kube/model/storage.h kube/model/symbol.h
  plugins/api/finding.h plugins/api/plugin.h plugins/api/registry.h)

# The SDK is compatible in source only, so any change to it makes a new version.
set(digests "")
foreach(header ${BERTH_SDK_HEADERS})
  file(SHA256 ${PROJECT_SOURCE_DIR}/${header} digest)
  string(APPEND digests ${digest})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 12 digest)
set(BERTH_SDK_VERSION ${PROJECT_VERSION}+${digest})
