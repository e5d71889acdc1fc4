#include "extender/http_routes.h"

#include <algorithm>
#include <mutex>

#include "base/log.h"
#include "extender/wire.h"
#include "net/limits.h"

namespace berth {
namespace {

// kube-scheduler shows reasons only when no node passes, and decodes them slowly.
constexpr size_t kMaxFailuresIfAnyPass = 100;

// Decodes `args`, calls the service and encodes its answer.
using Verb = std::function<absl::StatusOr<std::string>(const Field& args, Document& document)>;

// kube-scheduler drops the body of anything but a 200, so errors go there where the reply allows.
enum class Errors : uint8_t { kInReply, kAsStatus };

HttpReply ReplyTo(const absl::Status& failure, Errors errors) {
  if (absl::IsInvalidArgument(failure)) return {400, ErrorBody(Message(failure))};
  const int code = absl::IsUnavailable(failure) ? 503 : 500;
  return {errors == Errors::kInReply ? 200 : code, ErrorBody("Berth: " + Message(failure))};
}

// Limits the number of JSON values, which drives the cost of parsing. It counts the separators,
// including those inside strings.
absl::Status CheckValues(std::string_view body) {
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (body.size() <= limits::kJsonValues ||
      std::cmp_less_equal(std::ranges::count_if(body, starts_value), limits::kJsonValues)) {
    return absl::OkStatus();
  }
  return Invalid("the body is over the limit of {} JSON values", limits::kJsonValues);
}

// kube-scheduler filters one pod at a time, so one set of buffers serves nearly every call.
struct KeptDocument {
  std::mutex mutex;
  Document document;
};

absl::StatusOr<std::string> Run(const Verb& verb, std::string_view body, KeptDocument& kept) {
  BERTH_RETURN_IF_ERROR(CheckValues(body));
  std::unique_lock lock(kept.mutex, std::defer_lock);
  Document passing;
  Document& document =
      body.size() <= limits::kSmallBodyBytes && lock.try_lock() ? kept.document : passing;
  BERTH_ASSIGN_OR_RETURN(const Field args, document.Parse(body));
  if (!args.IsObject()) return Invalid("the body must be a JSON object");
  return verb(args, document);
}

HttpRoute Route(ExtenderService& service, const std::string& name, Errors errors, Verb verb) {
  const auto kept = std::make_shared<KeptDocument>();
  return {"POST", '/' + name, [=, &service, verb = std::move(verb)](std::string_view body) {
            HttpReply reply;
            const absl::Status status = service.Measure(name, "http", [&] {
              BERTH_ASSIGN_OR_RETURN(reply.body, Run(verb, body, *kept));
              return absl::OkStatus();
            });
            return status.ok() ? std::move(reply) : ReplyTo(status, errors);
          }};
}

void WarnOfWholeNodes() {
  static std::once_flag once;
  std::call_once(once, [] {
    Log(LogLevel::kWarning, "the caller sends whole nodes",
        {{"advice", "set nodeCacheCapable: true, or kube-scheduler scores every node as empty"}});
  });
}

}  // namespace

std::vector<HttpRoute> ExtenderRoutes(ExtenderService& service) {
  using Reply = absl::StatusOr<std::string>;
  const auto filter = [&service](const Field& args, const Document& document) -> Reply {
    const ExtenderArgs decoded = wire::DecodeExtenderArgs(args);
    BERTH_RETURN_IF_ERROR(document.status());
    if (wire::HasWholeNodes(args)) WarnOfWholeNodes();
    BERTH_ASSIGN_OR_RETURN(
        const FilterResult answer,
        service.Filter(decoded, {.max_failures_if_any_pass = kMaxFailuresIfAnyPass}));
    return wire::EncodeFilter(answer, args);
  };
  const auto prioritize = [&service](const Field& args, const Document& document) -> Reply {
    const ExtenderArgs decoded = wire::DecodeExtenderArgs(args);
    BERTH_RETURN_IF_ERROR(document.status());
    BERTH_ASSIGN_OR_RETURN(const PrioritizeResult answer, service.Prioritize(decoded));
    return wire::EncodePrioritize(answer);
  };
  const auto bind = [&service](const Field& args, const Document& document) -> Reply {
    const BindingArgs call = wire::DecodeBind(args);
    BERTH_RETURN_IF_ERROR(document.status());
    BERTH_RETURN_IF_ERROR(service.Bind(call, limits::kWaitingHttpBinds));
    return ErrorBody("");
  };
  const auto preempt = [&service](const Field& args, const Document& document) -> Reply {
    const PreemptionArgs call = wire::DecodePreempt(args);
    BERTH_RETURN_IF_ERROR(document.status());
    BERTH_ASSIGN_OR_RETURN(const std::vector<PreemptionCandidate> kept, service.Preempt(call));
    return wire::EncodePreempt(kept);
  };
  return {Route(service, "filter", Errors::kInReply, filter),
          Route(service, "prioritize", Errors::kAsStatus, prioritize),
          Route(service, "bind", Errors::kInReply, bind),
          Route(service, "preempt", Errors::kAsStatus, preempt)};
}

}  // namespace berth
