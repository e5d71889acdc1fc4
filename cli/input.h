#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>

#include "cli/flags.h"
#include "engine/offline/offline_cluster.h"
#include "engine/offline/simulation.h"
#include "kube/decode/manifests.h"

// Where the offline commands get their objects.
namespace berth::cli {

// A live cluster is read first, and files on top of it. It is read if a flag names one, if there
// are no files, or if the files hold no Node.
struct InputFlags {
  SourceFlags source;
  std::string ns;

  bool refuse_empty = false;  // A file without objects is an error, and not a warning.

  void AddTo(CLI::App& app);
  bool NamesCluster() const {
    return source.files.empty() || !source.kubeconfig.empty() || !source.context.empty() ||
           !source.member.empty();
  }
  // As kubectl has it: the flag, or else the context's.
  Symbol Namespace() const;
};

// A mistake in a manifest is an error. An object of a cluster or a dump that cannot be read whole
// is visited all the same, after a warning.
using ObjectVisitor = absl::FunctionRef<void(ObjectPtr object, const Field& source)>;

// "cannot read Pod shop/web: ..."
std::string CannotRead(std::string_view kind, const ObjectKey& key, std::string_view why);
// For a kind that the command goes on without.
void WarnOfUnlisted(const ApiKind& kind, const absl::Status& failure);

// `path_ended` is called after each path of -f.
absl::Status VisitManifests(const InputFlags& flags, ManifestVisitor visit,
                            const std::function<void()>& path_ended = {});
// `visit_other` gets the objects of the kinds that are not in the model.
absl::Status VisitFiles(const InputFlags& flags, ObjectVisitor visit,
                        std::string_view default_namespace = "default",
                        const std::function<void(const Manifest&)>& visit_other = {},
                        const std::function<void()>& path_ended = {});
// A kind that may not be listed is skipped with a warning, unless it is Node or Pod. So is an
// optional kind, whatever the failure.
absl::Status VisitCluster(const InputFlags& flags, ObjectVisitor visit);

// With `only`, that profile serves every pod.
absl::StatusOr<Profiles> LoadProfiles(const ConfigFlags& flags, std::string_view only = "");

// `value` stays unset without the flag.
void AddExtendedResourceTolerationFlag(CLI::App& app, std::optional<bool>& value);

struct OfflineFlags {
  InputFlags input;
  ConfigFlags config;
  std::string profile;
  std::optional<bool> extended_resource_toleration;

  void AddTo(CLI::App& app);
};

struct OfflineInput {
  OfflineCluster* offline =
      nullptr;  // Never freed: that would take a tenth of a large run, just before exit.
  Symbol ns;    // For names that give none.
};

absl::StatusOr<OfflineInput> LoadOffline(const OfflineFlags& flags);

// In any of kubectl's spellings: Deployment, deployments, deploy, deployment.apps.
absl::StatusOr<Kind> KindWithPods(std::string_view written);

// "NAME" or "NAMESPACE/NAME". Without -n, a name that only one namespace has is found there.
absl::StatusOr<ObjectPtr> FindNamed(Kind kind, std::string_view name, const OfflineFlags& flags,
                                    const OfflineInput& loaded);

}  // namespace berth::cli
