#pragma once

#include <simdjson.h>

#include <bit>

#include "kube/decode/document.h"
#include "kube/decode/tree.h"

// What field.cc and document.cc share. simdjson's header is slow to compile, so it stays here.
namespace berth {

struct DocumentState {
  simdjson::dom::parser parser;
  TreeArena arena;
  TreeNode tree;
  Field root;
  absl::Status status;
  std::vector<std::string> error_path;
  bool error_is_unknown_value = false;
  bool deep = false;  // It may be deeper than kMaxStoredNesting.
  bool truncated = false;
};

struct FieldAccess {
  using Element = simdjson::dom::element;

  static Element ElementOf(const Field& field) { return std::bit_cast<Element>(field.handle_); }
  // Null for a value of simdjson's.
  static const TreeNode* NodeOf(const Field& field) {
    return field.in_tree_ ? static_cast<const TreeNode*>(field.handle_.pointer) : nullptr;
  }

  static Field Make(DocumentState* document, Element element) {
    Field field;
    field.document_ = document;
    field.handle_ = std::bit_cast<Field::Handle>(element);
    field.present_ = !element.is_null();
    return field;
  }

  static Field Make(DocumentState* document, const TreeNode& node) {
    Field field;
    field.document_ = document;
    field.handle_.pointer = &node;
    field.in_tree_ = true;
    field.present_ = node.type != TreeNode::Type::kNull;
    return field;
  }

  static bool AreSame(const Field& a, const Field& b) { return a.handle_ == b.handle_; }
};

}  // namespace berth
