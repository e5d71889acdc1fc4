// An extender that does nothing, which is the most that any extender could leave of
// kube-scheduler's speed. As `decide` it returns one of the nodes, and as `advise` all of them and
// no scores.
#include <unistd.h>

#include <atomic>

#include "net/http_server.h"

namespace berth {
namespace {

// The list as it was sent: "a","b"
std::string_view NamesIn(std::string_view body) {
  constexpr std::string_view kLead = R"("NodeNames":[)";
  body.remove_prefix(body.rfind(kLead) + kLead.size());
  return body.substr(0, body.find(']'));
}

// Another each time, or one node would fill up.
std::string_view OneOf(std::string_view names) {
  static std::atomic<size_t> turn;
  const size_t start = names.find(',', turn++ * 7919 % names.size()) + 1;
  return names.substr(start, names.find(',', start) - start);
}

int Serve(bool decides) {
  const auto filter = [decides](std::string_view body) {
    return HttpReply{200, fmt::format(R"({{"NodeNames":[{}]}})",
                                      decides ? OneOf(NamesIn(body)) : NamesIn(body))};
  };
  const auto prioritize = [](std::string_view) { return HttpReply{200, "[]"}; };
  const auto server = HttpServer::Start(
      {"127.0.0.1", 0}, {{"POST", "/filter", filter}, {"POST", "/prioritize", prioritize}});
  if (!server.ok()) return 1;
  fmt::print(stderr, "{}\n", (*server)->address().ToString());
  return pause();
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  return berth::Serve(argc > 1 && std::string_view(argv[1]) == "decide");
}
