#include "cli/report/page.h"

#include <fmt/format.h>

#include "base/text.h"

namespace berth::report {
namespace {

// The causes' colours are Okabe and Ito's, which stay apart for colour-blind readers.
constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.45rem; } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; } h3 { font-size: 1rem; margin: 1.2rem 0 .4rem; }
ul, ol { margin: .2rem 0 .6rem; }
table { border-collapse: collapse; } td, th { padding: .2rem .7rem; border-bottom: 1px solid var(--line); text-align: right; }
td:first-child, th:first-child { text-align: left; }
.note { border-left: 3px solid #e69f00; padding-left: .7rem; }
.map { display: grid; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)); gap: .7rem; margin: .7rem 0; }
.zone { border: 1px solid var(--line); border-radius: 6px; padding: .5rem .7rem .7rem; }
.zone h4 { margin: 0 0 .4rem; font-weight: 600; }
.tiles { display: flex; flex-wrap: wrap; gap: 4px; }
.tiles span { padding: .25rem .5rem; border-radius: 4px; font-size: 13px; }
.dense .tiles { gap: 2px; } .dense .tiles span { width: 9px; height: 9px; padding: 0; border-radius: 2px; }
.key { margin: .3rem 1rem .1rem 0; } .keys .key { display: inline-block; }
.key i { display: inline-block; width: .9em; height: .9em; margin-right: .5em; border-radius: 3px; vertical-align: -.1em; }
.fits { background: #009e73; color: #000; }
.cause0 { background: #d55e00; color: #000; } .cause1 { background: #56b4e9; color: #000; }
.cause2 { background: #e69f00; color: #000; } .cause3 { background: #cc79a7; color: #000; }
.cause4 { background: #0072b2; color: #fff; } .cause5 { background: #f0e442; color: #000; }
.other { background: #999; color: #000; }
.fill0 { background: #dcebf5; color: #000; } .fill1 { background: #9ecae1; color: #000; }
.fill2 { background: #4a98c9; color: #000; } .fill3 { background: #1764ab; color: #fff; }
.fill4 { background: #d55e00; color: #000; }
.empty { outline: 1px dashed #888; outline-offset: -1px; }
.sides { display: grid; grid-template-columns: 1fr 1fr; gap: 1.2rem; } .sides .map { grid-template-columns: 1fr; }
.better { background: #009e7340; font-weight: 600; } .worse { background: #d55e0050; font-weight: 600; }
.lost { background: #999; color: #000; text-decoration: line-through; }
)css";

std::string Escaped(std::string_view text) {
  std::string out;
  for (const std::string_view line : Split(text, "\n")) {
    if (!out.empty()) out += '\n';
    for (const char c : Printable(line)) {
      const bool special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
      out += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
  }
  return out;
}

}  // namespace

Page::Page(std::string_view title)
    : out_(fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title><style>{}</style></head><body>
)",
                       Escaped(title), kStyle)) {
  Add("h1", title);
}

void Page::Open(std::string_view tag, std::string_view style) {
  out_ += style.empty() ? fmt::format("<{}>", tag) : fmt::format(R"(<{} class="{}">)", tag, style);
  open_.push_back(tag);
}

void Page::Close() {
  out_ += fmt::format("</{}>\n", open_.back());
  open_.pop_back();
}

void Page::Add(std::string_view tag, std::string_view text, std::string_view style) {
  Open(tag, style);
  out_ += Escaped(text);
  Close();
}

void Page::Key(std::string_view style, std::string_view meaning) {
  out_ += fmt::format(R"(<div class="key"><i class="{}"></i>{}</div>)", style, Escaped(meaning));
}

void Page::Map(const Zones& zones) {
  constexpr size_t kMaxLabelled = 120;
  size_t count = 0;
  for (const auto& [zone, tiles] : zones) count += tiles.size();
  const bool dense = count > kMaxLabelled;
  Open("div", dense ? "map dense" : "map");
  for (const auto& [zone, tiles] : zones) {
    Open("div", "zone");
    Add("h4", fmt::format("{} ({})", zone.empty() ? "No zone" : "Zone " + zone, tiles.size()));
    Open("div", "tiles");
    for (const Tile& tile : tiles) {
      out_ += fmt::format(R"(<span class="{}" title="{}">{}</span>)", tile.style,
                          Escaped(tile.tooltip), dense ? "" : Escaped(tile.label));
    }
    Close();
    Close();
  }
  Close();
}

std::string Page::Finish() { return std::move(out_) + "</body></html>\n"; }

}  // namespace berth::report
