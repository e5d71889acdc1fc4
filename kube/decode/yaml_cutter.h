#pragma once

#include <absl/functional/function_ref.h>

#include <istream>
#include <string>

namespace berth {

// Cuts YAML into stretches that parse alone, since yaml-cpp's parser frees nothing until its input
// ends. It cuts between documents, and between the items of a List as kubectl prints it; each
// stretch of a List repeats the lines before `items:`. A document that may have anchors stays
// whole. A line of a stretch, plus `lines_before`, is that line's number in the text.
void CutYaml(std::istream& text,
             absl::FunctionRef<void(const std::string& stretch, int lines_before)> visit);

}  // namespace berth
