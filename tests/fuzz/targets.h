#pragma once

#include <array>
#include <string_view>

// Each takes any bytes, and throws if a property of its parser does not hold for them.
namespace berth::fuzz {

void FuzzAnnotations(std::string_view text);
void FuzzCel(std::string_view text);
void FuzzConfiguration(std::string_view text);
void FuzzHttp(std::string_view text);
void FuzzObjects(std::string_view text);
void FuzzPatches(std::string_view text);
void FuzzPolicies(std::string_view text);
void FuzzQuantities(std::string_view text);
void FuzzSelectors(std::string_view text);
void FuzzTopology(std::string_view text);
void FuzzWire(std::string_view text);

struct Target {
  std::string_view name;  // Also that of its folder of seeds, under tests/fuzz/corpus.
  void (*run)(std::string_view text);
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"annotations", FuzzAnnotations},
    {"cel", FuzzCel},
    {"configuration", FuzzConfiguration},
    {"http", FuzzHttp},
    {"objects", FuzzObjects},
    {"patches", FuzzPatches},
    {"policies", FuzzPolicies},
    {"quantities", FuzzQuantities},
    {"selectors", FuzzSelectors},
    {"topology", FuzzTopology},
    {"wire", FuzzWire},
});

}  // namespace berth::fuzz
