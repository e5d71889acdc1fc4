#pragma once

#include "federation/reconcile/scope.h"

namespace berth::federation {

// Removes, or lets go, all that Berth made in a namespace and no longer wants, and then the
// finalizers of the policies that are being deleted. It goes by what is there, so it finishes what
// any earlier leader began. Every workload of the scope must have been planned.
void Sweep(const Symbol& ns, const Scope& scope, Scene& scene);

// Whether a member that is being unjoined has nothing more to wait for.
bool IsDrained(const MemberView& view);

}  // namespace berth::federation
