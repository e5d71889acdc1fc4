#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/text.h"
#include "kube/model/describe.h"
#include "kube/model/quantity.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

// A valid quantity in thousandths, as the C library reads it.
long double RoughMilli(const std::string& text) {
  char* end = nullptr;
  const long double milli = std::strtold(text.c_str(), &end) * 1000;
  const std::string_view suffix = end;
  if (suffix.empty()) return milli;
  if (suffix.ends_with('i'))
    return milli * std::pow(1024.0L, std::string_view(" KMGTPE").find(suffix[0]));
  return milli * std::pow(1000.0L, std::string_view("num kMGTPE").find(suffix[0])) / 1e9L;
}

}  // namespace

void FuzzQuantities(std::string_view text) {
  const absl::StatusOr<Quantity> quantity = Quantity::Parse(text);
  if (Refused(quantity.status())) return;
  const int64_t milli = quantity->Milli();
  const long double rough = RoughMilli(std::string(Trim(text)));
  if (std::abs(milli) == std::numeric_limits<int64_t>::max()) {
    Check(std::abs(rough) > 9e18L, "only a huge quantity is capped");
  } else {
    const long double added = std::abs(static_cast<long double>(milli)) - std::abs(rough);
    const long double slack = std::abs(rough) * 1e-17L;
    Check(added >= -slack && added <= 1 + slack, "it is rounded away from zero, by at most 1m");
    Check(milli == 0 || (milli < 0) == std::signbit(rough), "it keeps its sign");
    Check(Quantity::Parse(fmt::format("{}m", milli)) == quantity, "thousandths read back");
  }
  if (milli < 0) return;
  const int64_t bytes = quantity->Units();
  const absl::StatusOr<Quantity> shown = Quantity::Parse(FormatBytes(bytes));
  CheckOk(shown.status(), "a size is shown as a quantity");
  Check(shown->Units() <= bytes && shown->Units() >= bytes - bytes / 100,
        "a size is shown rounded down, by at most 1%", FormatBytes(bytes));
}

}  // namespace berth::fuzz
