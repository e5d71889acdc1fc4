#include "cli/report/fill.h"

#include <algorithm>
#include <array>

#include "kube/model/describe.h"

namespace berth::report {
namespace {

struct FillStep {
  int64_t below = 0;
  std::string_view style;
  std::string_view meaning;
};
constexpr std::array<FillStep, 5> kFillSteps = {{{25, "fill0", "under 25%"},
                                                 {50, "fill1", "under 50%"},
                                                 {75, "fill2", "under 75%"},
                                                 {95, "fill3", "under 95%"},
                                                 {kMaxAmount, "fill4", "95% or more"}}};

}  // namespace

Page::Tile FillTile(std::string label, std::string tooltip, const Resources& allocatable,
                    const Resources& requested) {
  int64_t fullest = 0;
  allocatable.ForEach([&](const Symbol& resource, int64_t total) {
    const int64_t used = requested[resource];
    fullest = std::max(fullest, ShareOf(std::min(used, total), total, 100));
    tooltip += fmt::format("\n{}: {} of {}", resource, FormatAmount(resource, used),
                           FormatAmount(resource, total));
  });
  label += fmt::format(" {}%", fullest);
  const FillStep& step =
      *std::ranges::find_if(kFillSteps, [&](const FillStep& s) { return fullest < s.below; });
  return {std::move(label), std::move(tooltip), step.style};
}

void AddFillKeys(Page& page) {
  for (const FillStep& step : kFillSteps) page.Key(step.style, step.meaning);
}

}  // namespace berth::report
