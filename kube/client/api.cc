#include "kube/client/api.h"

#include <absl/strings/ascii.h>

#include "base/clock.h"
#include "base/text.h"
#include "kube/decode/document.h"

namespace berth {
namespace {

constexpr std::string_view kServerAnswered = "the API server answered";

absl::StatusCode CodeOf(int http_code) {
  switch (http_code) {
    case 401:
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 409:
      return absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
      return absl::StatusCode::kResourceExhausted;
    default:
      return http_code >= 500 ? absl::StatusCode::kUnavailable
                              : absl::StatusCode::kFailedPrecondition;
  }
}

}  // namespace

std::string UrlEscape(std::string_view text) {
  const bool only_dots = text.find_first_not_of('.') == std::string_view::npos;
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_' || (c == '.' && !only_dots)) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

std::string ObjectPath(const ApiKind& kind, const ObjectKey& key) {
  std::string path = (kind.group.empty() ? "/api/" : "/apis/") + kind.ApiVersion();
  if (!key.ns.empty()) path += "/namespaces/" + UrlEscape(key.ns.view());
  path += fmt::format("/{}", kind.resource);
  return key.name.empty() ? path : path + '/' + UrlEscape(key.name.view());
}

absl::Status StatusOfReply(int code, std::string_view body) {
  if (code >= 200 && code < 300) return absl::OkStatus();
  Document document;
  const absl::StatusOr<Field> status = document.Parse(body);
  const std::string_view message = status.ok() ? (*status)["message"].String() : "";
  return {CodeOf(code), fmt::format("{} {}: {}", kServerAnswered, code,
                                    message.empty() ? Quoted(Trim(body)) : Printable(message))};
}

bool IsAnswerOfServer(const absl::Status& failure) {
  return Message(failure).starts_with(kServerAnswered);
}

absl::StatusOr<std::string> Call(Transport& transport, ApiRequest request) {
  constexpr int kMostTries = 10;
  const absl::Time deadline = SteadyNow() + request.timeout;
  for (int tries = 1;; ++tries) {
    ASSIGN_OR_RETURN(ApiReply reply, transport.Send(request));
    absl::Status status = StatusOfReply(reply.code, reply.body);
    if (status.ok()) return std::move(reply.body);
    const bool told_to_wait = reply.retry_after > absl::ZeroDuration();
    const bool busy = reply.code == 429 || (reply.code >= 500 && told_to_wait);
    const absl::Duration wait = told_to_wait ? reply.retry_after : absl::Seconds(1);
    request.timeout = deadline - SteadyNow() - wait;
    if (!busy || tries == kMostTries || request.timeout <= absl::ZeroDuration() ||
        !SleepFor(wait, request.stop)) {
      return status;
    }
  }
}

}  // namespace berth
