#include "host/prometheus.h"

#include <absl/strings/numbers.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "kube/client/paths.h"
#include "kube/decode/common.h"

namespace berth {
namespace {

// Twenty for each node of the largest cluster. More is a query that forgot to aggregate.
constexpr size_t kMaxSeries = 100'000;

// From [TIME, "VALUE"].
double ValueOfSample(const Field& sample) {
  const std::vector<Field> parts = sample.Items();
  double value = 0;
  if (parts.size() != 2 || !absl::SimpleAtod(parts[1].Text(), &value))
    sample.Fail("must be a time and a number");
  return value;
}

absl::StatusOr<std::vector<Samples::Series>> SeriesOfResult(const Field& data) {
  const std::string_view type = data["resultType"].String();
  const Field result = data["result"];
  std::vector<Samples::Series> series;
  if (type == "scalar") {
    series.push_back({.value = ValueOfSample(result)});
    return series;
  }
  if (type != "vector") return Invalid("the result is a {}, not an instant vector", Quoted(type));
  if (result.ListSize() > kMaxSeries)
    return Invalid("the result has more than {} series; aggregate them", kMaxSeries);
  result.ForEach([&](Field each) {
    // A native histogram has no single value.
    if (!each.Has("histogram"))
      series.push_back({DecodeLabels(each["metric"]), ValueOfSample(each["value"])});
  });
  return series;
}

absl::StatusOr<std::unique_ptr<Transport>> ConnectToPrometheus(const PrometheusSettings& settings) {
  Connection connection{.server = settings.url, .token_file = settings.bearer_token_file};
  if (!settings.ca_file.empty()) {
    BERTH_ASSIGN_OR_RETURN(connection.certificate_authority, ReadFile(settings.ca_file));
  }
  return Connect(std::move(connection));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Samples>> DecodeQueryReply(const ApiReply& reply, absl::Time time) {
  Document document;
  // A proxy's answer may be anything.
  const Field body = document.Parse(reply.body).value_or(Field());
  if (reply.code != 200 || body.Find("status").String() != "success") {
    const std::string_view error = body.Find("error").String();
    return Invalid("it answered {}: {}", reply.code,
                   error.empty() ? Quoted(Trim(reply.body)) : Printable(Prefix(error, 300)));
  }
  BERTH_ASSIGN_OR_RETURN(std::vector<Samples::Series> series, SeriesOfResult(body["data"]));
  BERTH_RETURN_IF_ERROR(document.status());
  return std::make_shared<Samples>(time, std::move(series));
}

absl::StatusOr<std::shared_ptr<const Samples>> PrometheusClient::Ask(const Query& query,
                                                                     const std::stop_token& stop) {
  if (!transport_) {
    BERTH_ASSIGN_OR_RETURN(transport_, ConnectToPrometheus(settings_));
  }
  // A snapshot keeps no finer time.
  const absl::Time time = absl::FromUnixMillis(absl::ToUnixMillis(SteadyNow()));
  const ApiRequest request{
      .path = fmt::format("/api/v1/query?query={}&timeout={}ms", UrlEscape(query.promql),
                          absl::ToInt64Milliseconds(settings_.timeout)),
      .timeout = settings_.timeout,
      .stop = stop};
  BERTH_ASSIGN_OR_RETURN(const ApiReply reply, transport_->Send(request));
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Samples> samples,
                         Within(settings_.url, DecodeQueryReply(reply, time)));
  samples->key = query.key();
  return samples;
}

}  // namespace berth
