#include "kube/cel/selector.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

dra::Device SampleGpu() {
  using Type = dra::Attribute::Type;
  const Symbol driver("gpu.nvidia.com");
  const auto named = [&](std::string_view id) { return dra::QualifiedName::Parse(id, driver); };
  return {.id = {driver, Symbol("node"), Symbol("gpu-0")},
          .attributes = {{named("productName"), Type::kString, Symbol("NVIDIA A100")},
                         {named("index"), Type::kInt, Symbol("2")},
                         {named("ecc"), Type::kBool, Symbol("true")},
                         {named("driverVersion"), Type::kVersion, Symbol("580.1.0")}},
          .capacities = {{Symbol("memory"), named("memory"), 80'000}}};
}

}  // namespace

void FuzzCel(std::string_view text) {
  using Outcome = dra::Selector::Outcome;
  const dra::Device gpu = SampleGpu();
  const auto selector = cel::Compile(text);
  const dra::Selector::Result result = selector->Evaluate(gpu);
  Check(selector->unsupported().empty() || result.outcome == Outcome::kUnknown,
        "what is not supported has no answer");
  Check(result.error.empty() != (result.outcome == Outcome::kError), "an error has its reason");
  Check(result.cost <= 20'000, "the cost is bounded");
  // The line break ends a comment.
  const Outcome negated = cel::Compile(fmt::format("!({}\n)", text))->Evaluate(gpu).outcome;
  if (result.outcome == Outcome::kUnknown || negated == Outcome::kUnknown) return;
  Check(result.outcome == Outcome::kError ? negated == Outcome::kError
                                          : negated != result.outcome && negated != Outcome::kError,
        "a negation has the opposite answer, or fails alike");
}

}  // namespace berth::fuzz
