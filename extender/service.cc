#include "extender/service.h"

#include "base/log.h"
#include "base/text.h"

namespace berth {
namespace {

// With the calls to the API server, it stays within the shipped httpTimeout.
constexpr absl::Duration kMaxWaitAtBarrier = absl::Seconds(10);

}  // namespace

absl::Status ExtenderService::CheckReadyFor(const Pod& pod) const {
  return engine_.Serves(pod) ? backend_.CheckReady() : absl::OkStatus();
}

absl::StatusOr<FilterResult> ExtenderService::Filter(const ExtenderArgs& args,
                                                     const FilterOptions& options) {
  BERTH_RETURN_IF_ERROR(CheckReadyFor(*args.pod));
  BERTH_ASSIGN_OR_RETURN(FilterResult answer, engine_.Filter(args, options));
  metrics_.CountWork(answer.work);
  if (answer.passed.empty()) {
    Log(LogLevel::kDebug, "refused a pod",
        {{"pod", args.pod->key.ToString()}, {"reasons", Join(answer.reasons, "; ")}});
  }
  return answer;
}

absl::StatusOr<PrioritizeResult> ExtenderService::Prioritize(const ExtenderArgs& args) {
  BERTH_RETURN_IF_ERROR(CheckReadyFor(*args.pod));
  BERTH_ASSIGN_OR_RETURN(PrioritizeResult answer, engine_.Prioritize(args));
  metrics_.CountWork(answer.work);
  return answer;
}

absl::Status ExtenderService::Bind(const BindingArgs& call, int max_waiting) {
  const absl::Status bound = DoBind(call, max_waiting);
  if (bound.ok()) return absl::OkStatus();
  return Within(fmt::format("binding {} to {}", call.pod.ToString(), call.node), bound);
}

absl::Status ExtenderService::AwaitGroup(const PodPtr& pod, const Symbol& node, int max_waiting) {
  BERTH_ASSIGN_OR_RETURN(const bool must_wait, engine_.MustAwaitGroup(pod, node));
  if (!must_wait) return absl::OkStatus();
  if (absl::Status tried = backend_.DryRunBind(*pod, node); !tried.ok()) {
    engine_.EndBind(pod, BindOutcome::kRefused);
    return tried;
  }
  int waiting = waiting_;
  do {
    if (waiting >= max_waiting) return engine_.AwaitGroup(pod, absl::ZeroDuration());
  } while (!waiting_.compare_exchange_weak(waiting, waiting + 1));
  absl::Status opened = engine_.AwaitGroup(pod, kMaxWaitAtBarrier);
  --waiting_;
  return opened;
}

absl::Status ExtenderService::DoBind(const BindingArgs& call, int max_waiting) {
  PodPtr pod = engine_.FindPod(call.pod, call.uid);
  if (!pod) {
    BERTH_ASSIGN_OR_RETURN(pod, backend_.FetchPod(call.pod));
    if (!call.uid.empty() && pod->uid != call.uid) {
      return absl::FailedPreconditionError("the name belongs to a pod with another UID");
    }
  }
  BERTH_RETURN_IF_ERROR(CheckReadyFor(*pod));
  if (!call.dry_run) BERTH_RETURN_IF_ERROR(AwaitGroup(pod, call.node, max_waiting));
  BERTH_ASSIGN_OR_RETURN(const std::optional<Labels> annotations, engine_.BeginBind(pod, call));
  if (!annotations) return absl::OkStatus();

  absl::Status written = backend_.Bind(*pod, call.node, *annotations);
  if (written.ok()) {
    engine_.EndBind(pod, BindOutcome::kBound);
    Log(LogLevel::kInfo, "bound", {{"pod", pod->key.ToString()}, {"node", call.node.view()}});
  } else {
    engine_.EndBind(
        pod, absl::IsFailedPrecondition(written) ? BindOutcome::kRefused : BindOutcome::kUnknown);
  }
  return written;
}

absl::StatusOr<std::vector<PreemptionCandidate>> ExtenderService::Preempt(
    const PreemptionArgs& call) {
  BERTH_RETURN_IF_ERROR(CheckReadyFor(*call.pod));
  return engine_.Preempt(call);
}

absl::Status ExtenderService::Measure(std::string_view verb, std::string_view transport,
                                      absl::FunctionRef<absl::Status()> call) {
  const absl::Time start = SteadyNow();
  absl::Status result = call();
  metrics_.CountCall(verb, transport, result, SteadyNow() - start);
  if (!result.ok()) {
    Log(absl::IsFailedPrecondition(result) ? LogLevel::kInfo : LogLevel::kWarning, "call failed",
        {{"verb", verb}, {"transport", transport}, {"error", Message(result)}});
  }
  return result;
}

}  // namespace berth
