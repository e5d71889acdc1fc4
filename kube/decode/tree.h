#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>

// How a Document holds YAML, and any value that must know its line. Only kube/decode sees it.
namespace berth {

struct TreeNode {
  enum class Type : uint8_t { kNull, kBool, kNumber, kString, kList, kObject };

  Type type = Type::kNull;
  int line = 0;
  int key_line = 0;  // These two of an object's member.
  std::string_view key;
  std::string_view text;  // Of a scalar, as it was written.
  const TreeNode* first_child = nullptr;
  size_t child_count = 0;

  std::span<const TreeNode> children() const { return {first_child, child_count}; }
};

// Owns texts and children. An alias shares those of its anchor.
class TreeArena {
 public:
  std::string_view Keep(std::string_view text) { return {Copy<char>(text), text.size()}; }
  void SetChildren(TreeNode& parent, std::span<const TreeNode> children) {
    parent.first_child = Copy(children);
    parent.child_count = children.size();
  }

 private:
  template <typename T>
  const T* Copy(std::span<const T> values) {
    T* copy = static_cast<T*>(memory_.allocate(values.size_bytes(), alignof(T)));
    std::uninitialized_copy(values.begin(), values.end(), copy);
    return copy;
  }

  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace berth
