#include "models/aoti/input_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "velours/error.hpp"

namespace velours::model {
namespace {

constexpr std::string_view check_of_image = "static void check_input_0(";
constexpr std::size_t longest_check = 20'000;

}  // namespace

InputRules InputRules::in_wrapper(std::string_view source) {
  const std::size_t start = source.find(check_of_image);
  if (start == std::string_view::npos)
    throw Error("it does not say what input it takes; package it again with the PyTorch that Velours uses");
  const std::size_t end = source.find("static ", start + 1);
  const std::string check(source.substr(start, std::min(end - start, longest_check)));
  const auto has = [&](std::string_view text) { return check.find(text) != std::string::npos; };
  if (source.find("check_input_1(") != std::string_view::npos || !has("aoti_torch_dtype_float32()") ||
      !has("_stride[3]") || has("_stride[4]"))
    throw Error("it must take one float32 tensor of [images, channels, height, width], and nothing else");

  InputRules rules;
  const std::regex condition(R"(if \((?:(\d{1,18}) != )?\w+_(size|stride)\[([0-3])\](?: ([<>]) (\d{1,18}))?\))");
  for (std::sregex_iterator match(check.begin(), check.end(), condition); match != std::sregex_iterator(); ++match) {
    const auto& parts = *match;
    const std::int64_t number = std::strtoll(parts.str(parts[1].matched ? 1 : 5).c_str(), nullptr, 10);
    if (parts[2] == "stride") {
      if (parts[3] == "3") rules.is_channels_last = number != 1;
      continue;
    }
    Side& side = rules.sides.at(std::stoul(parts[3]));
    if (parts[4] != ">") side.least = std::max<std::int64_t>(number, 1);
    if (parts[4] != "<") side.most = std::max<std::int64_t>(number, 1);
  }
  // Sides that vary may be tied to each other, or to multiples, and no check says so.
  if (!std::ranges::all_of(std::span(rules.sides).subspan(1), [](Side side) { return side.least == side.most; }))
    throw Error("it takes images of several sizes, and could crash on the wrong one; export it for one size");
  return rules;
}

bool InputRules::allow(std::span<const std::int64_t> shape) const {
  return std::ranges::equal(sides, shape,
                            [](Side side, std::int64_t own) { return own >= side.least && own <= side.most; });
}

std::string InputRules::text() const {
  std::array<std::string, 4> texts;
  std::ranges::transform(sides, texts.begin(), [](Side side) {
    if (side.most == Side().most) return fmt::format("{} or more", side.least);
    return side.least == side.most ? std::to_string(side.least) : fmt::format("{} to {}", side.least, side.most);
  });
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

}  // namespace velours::model
