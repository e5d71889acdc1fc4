#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>

#include "cli/flags.h"
#include "engine/offline/simulation.h"
#include "engine/offline/world.h"
#include "kube/decode/manifests.h"

// Where the offline commands get their objects.
namespace berth::cli {

// A live cluster is read first, and files on top of it. It is read if a flag names one, if there
// are no files, or if the files hold no Node.
struct InputFlags {
  SourceFlags source;
  std::string ns;

  void AddTo(CLI::App& app);
  bool NamesCluster() const {
    return source.files.empty() || !source.kubeconfig.empty() || !source.context.empty();
  }
  // As kubectl has it: the flag, or else the context's.
  Symbol Namespace() const;
};

// Errors in an object are left in its document.
using ObjectVisitor = absl::FunctionRef<void(const ApiKind& kind, const Field& object)>;

absl::Status VisitManifests(const InputFlags& flags, ManifestVisitor visit);
absl::Status VisitFiles(const InputFlags& flags, ObjectVisitor visit);
// A kind that may not be listed is skipped with a warning, unless it is Node or Pod.
absl::Status VisitCluster(const InputFlags& flags, ObjectVisitor visit);

// With `only`, that profile serves every pod.
absl::StatusOr<Profiles> LoadProfiles(const ConfigFlags& flags, std::string_view only = "");

// `value` stays unset without the flag.
void AddExtendedResourceTolerationFlag(CLI::App& app, std::optional<bool>& value);

struct WorldFlags {
  InputFlags input;
  ConfigFlags config;
  std::string profile;
  std::optional<bool> extended_resource_toleration;

  void AddTo(CLI::App& app);
};

struct Loaded {
  World* world = nullptr;  // Never freed: that would take a tenth of a large run, just before exit.
  Symbol ns;               // For names that give none.
};

absl::StatusOr<Loaded> LoadWorld(const WorldFlags& flags);

// "NAME" or "NAMESPACE/NAME". Without -n, a name that only one namespace has is found there.
absl::StatusOr<ObjectPtr> FindNamed(Kind kind, std::string_view name, const WorldFlags& flags,
                                    const Loaded& loaded);

}  // namespace berth::cli
