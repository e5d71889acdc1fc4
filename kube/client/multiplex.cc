#include <algorithm>
#include <deque>

#include "base/clock.h"
#include "kube/client/transfer.h"

namespace berth {
namespace {

// A request that times out after such a silence on all streams shows that the connection is dead.
constexpr absl::Duration kDeadConnectionSilence = absl::Seconds(5);

class Multiplexer {
 public:
  Multiplexer(const CurlTarget& target, CredentialSource& credentials,
              std::span<RequestLoop* const> loops, std::stop_token stop)
      : server_(target.connection.server), stop_(std::move(stop)) {
    for (RequestLoop* loop : loops)
      streams_.push_back({loop, Transfer(target, credentials, Transfer::Sharing::kMultiplexed)});
  }

  void Run() {
    while (!stop_.stop_requested()) RunOnOneConnection();
  }

 private:
  struct Stream {
    RequestLoop* loop = nullptr;
    Transfer transfer;
    ApiRequest request;
    absl::Time next_at = absl::InfinitePast();  // InfiniteFuture while a request is under way.
    bool was_unauthorized = false;

    bool IsActive() const { return next_at == absl::InfiniteFuture(); }
  };

  // curl would go on putting new streams on a dead connection, until TCP gave it up.
  void RunOnOneConnection() {
    const CurlMulti multi(curl_multi_init());
    const std::stop_callback wake(stop_, [&] { curl_multi_wakeup(multi.get()); });
    for (bool alive = true; alive && !stop_.stop_requested();) {
      for (Stream& stream : streams_) {
        if (stream.next_at <= SteadyNow()) Start(stream, multi.get());
      }
      int running = 0;
      curl_multi_perform(multi.get(), &running);
      alive = FinishDone(multi.get());
      const absl::Time next = std::ranges::min_element(streams_, {}, &Stream::next_at)->next_at;
      const absl::Duration wait = std::min(next - SteadyNow(), absl::Seconds(1));
      if (alive && wait > absl::ZeroDuration()) {
        curl_multi_poll(multi.get(), nullptr, 0,
                        static_cast<int>(absl::ToInt64Milliseconds(wait)) + 1, nullptr);
      }
    }
    for (Stream& stream : streams_) {
      if (stream.IsActive()) Finish(stream, CURLE_OPERATION_TIMEDOUT, multi.get());
    }
  }

  void Start(Stream& stream, CURLM* multi) {
    stream.request = stream.loop->NextRequest();
    stream.request.stop = stop_;
    const absl::Status prepared =
        stream.transfer.Prepare(stream.request, SteadyNow() + stream.request.timeout);
    if (prepared.ok()) {
      curl_multi_add_handle(multi, stream.transfer.handle());
      stream.next_at = absl::InfiniteFuture();
    } else {
      Report(stream, prepared);
    }
  }

  // Returns whether the connection may still be good.
  bool FinishDone(CURLM* multi) {
    bool timed_out = false;
    int left = 0;
    while (const CURLMsg* done = curl_multi_info_read(multi, &left)) {
      const CURLcode result = done->data.result;
      timed_out |= result == CURLE_OPERATION_TIMEDOUT;
      Finish(*std::ranges::find(streams_, done->easy_handle,
                                [](const Stream& stream) { return stream.transfer.handle(); }),
             result, multi);
    }
    return !timed_out || std::ranges::any_of(streams_, [](const Stream& stream) {
      return SteadyNow() - stream.transfer.heard_at() < kDeadConnectionSilence;
    });
  }

  void Finish(Stream& stream, CURLcode result, CURLM* multi) {
    curl_multi_remove_handle(multi, stream.transfer.handle());
    absl::StatusOr<ApiReply> reply = stream.transfer.Finish(result);
    if (reply.ok() && reply->code == 401 && !std::exchange(stream.was_unauthorized, true)) {
      stream.next_at = absl::InfinitePast();
    } else {
      Report(stream, std::move(reply));
    }
  }

  void Report(Stream& stream, absl::StatusOr<ApiReply> reply) {
    stream.was_unauthorized = false;
    const absl::Duration wait = stop_.stop_requested()
                                    ? absl::ZeroDuration()
                                    : stream.loop->OnReply(Within(server_, std::move(reply)));
    stream.next_at = SteadyNow() + wait;
  }

  const std::string& server_;
  const std::stop_token stop_;
  std::deque<Stream> streams_;
};

}  // namespace

void Multiplex(const CurlTarget& target, CredentialSource& credentials,
               std::span<RequestLoop* const> loops, const std::stop_token& stop) {
  if (!loops.empty()) Multiplexer(target, credentials, loops, stop).Run();
}

}  // namespace berth
