#include "base/text.h"
#include "kube/model/describe.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {

void FuzzSelectors(std::string_view text) {
  const absl::StatusOr<LabelSelector> selector = LabelSelector::Parse(text);
  if (Refused(selector.status())) return;
  const std::string shown = Describe(*selector);
  Check(LabelSelector::Parse(shown) == selector, "a selector reads back", shown);
  Check(!selector->requirements.empty(), "no text selects everything");
  for (const Requirement& requirement : selector->requirements) {
    const Operator op = requirement.op;
    Check(IsLabelKey(requirement.key.view()), "a key is a label key");
    Check(requirement.Matches({}) == (op == Operator::kNotIn || op == Operator::kDoesNotExist),
          "only a negation accepts the absence of its label");
    for (const Symbol& value : requirement.values) {
      Check(requirement.Accepts(&value) == (op == Operator::kIn), "only `in` accepts its values");
      Check(value.empty() || IsLabelKey(value.view()) || ParseInt(value.view()),
            "a value is one that a label can have", value.view());
    }
  }
}

}  // namespace berth::fuzz
