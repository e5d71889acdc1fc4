#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace berth::report {

// Every line passes through here, so no object's text can steer the terminal or fake a line.
class Screen {
 public:
  void Line(size_t indent, std::string_view text) {
    (out_.append(indent, ' ') += Printable(text)) += '\n';
  }
  void Gap() {
    if (!out_.empty()) out_ += '\n';
  }
  void Heading(std::string_view text) {
    Gap();
    Line(0, text);
  }

  using Row = std::vector<std::string>;
  // An empty cell shows as a dash, so that awk finds the same columns in every row.
  void Table(std::vector<Row> rows) {
    std::vector<size_t> widths(rows.front().size());
    for (Row& row : rows) {
      for (size_t i = 0; i < row.size(); ++i) {
        row[i] = row[i].empty() ? "-" : Printable(row[i]);
        widths[i] = std::max(widths[i], row[i].size());
      }
    }
    for (const Row& row : rows) {
      std::string line;
      for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}", row[i], widths[i] + 3);
      Line(0, Trim(line));
    }
  }

  // Calls `show` for the first `most`, and counts the rest.
  template <typename Items, typename Show>
  void Some(const Items& items, size_t most, size_t indent, Show show) {
    for (const auto& item : std::span(items).first(std::min(items.size(), most))) show(item);
    if (items.size() > most) Line(indent, fmt::format("and {} more", items.size() - most));
  }

  std::string Take() { return std::move(out_); }

 private:
  std::string out_;
};

}  // namespace berth::report
