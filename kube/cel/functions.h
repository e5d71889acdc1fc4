#pragma once

#include <span>
#include <string_view>

#include "kube/cel/syntax.h"
#include "kube/cel/value.h"

namespace berth::cel {

struct Call {
  const Expr& expr;
  std::span<const Value> operands;  // None is an error.
  Context& context;
};

// One overload of an operator or a function.
struct Function {
  std::string_view name;
  bool is_method = false;
  // A letter for each: bool, int, string, quantity, version, list, optional, map, or * for any.
  std::string_view parameters;
  Type result = Type::kBool;
  Value (*run)(const Call& call) = nullptr;

  bool Accepts(size_t position, Type type) const;
  template <typename Operands>
  bool Accepts(const Operands& operands) const {
    size_t position = 0;
    for (const auto& operand : operands) {
      if (!Accepts(position++, operand.type)) return false;
    }
    return true;
  }
};

// The first that the call's name and its number of operands allow. Null if there is none.
const Function* FirstOverload(const Expr& call);
const Function* NextOverload(const Function& function);

}  // namespace berth::cel
