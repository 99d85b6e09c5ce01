#include "quality/statistics/packed_samples.hpp"

#include <bit>

#include "base/varint.hpp"

namespace velours {
namespace {

enum Flag : std::uint64_t {
  has_time = 1,
  open_to_doubt = 2,
  capped = 4,
  blank = 8,
  departed = 16,
  frozen = 32,
  has_chance = 64
};

}  // namespace

void PackedSamples::add(const Sample& sample) {
  constexpr std::size_t page_bytes = 64'000;
  constexpr std::size_t room_for_a_sample = 1000;
  if (pages_.empty() || pages_.back().size() + room_for_a_sample > page_bytes)
    pages_.emplace_back().reserve(page_bytes);

  const auto bit = [](bool holds, std::uint64_t flag) { return holds ? flag : 0; };
  put(bit(sample.time.has_value(), has_time) | bit(sample.is_open_to_doubt, open_to_doubt) |
      bit(sample.capped, capped) | bit(sample.blank, blank) | bit(sample.departed, departed) |
      bit(sample.is_frozen, frozen) | bit(sample.chance > 0, has_chance));
  if (sample.chance > 0) put(std::bit_cast<std::uint32_t>(sample.chance));
  if (sample.time) {
    put(sample.time->time_since_epoch().count());
    put(static_cast<std::uint64_t>(sample.time_doubt));
  }
  put(sample.name, latest_name_);
  put(sample.feed);
  put(sample.scene);
  put(sample.fingerprint);
  put(sample.assumed_area);
  put(sample.open_area);
  put(sample.belt_area);
  put(static_cast<std::uint64_t>(sample.overlap));
  if (sample.overlap == belt::Overlap::found) put(std::bit_cast<std::uint32_t>(sample.advance));
  for (const std::uint8_t level : sample.extremes) put(level);
  for (const float measure : sample.measures) put(std::bit_cast<std::uint32_t>(measure));
  put(sample.amounts.size());
  for (const Amount& amount : sample.amounts) {
    put(amount.class_index);
    put(amount.count);
    put(amount.area);
    put(static_cast<std::uint64_t>(amount.squared_areas));
    for (const std::uint32_t ends : amount.cut_ends) put(ends);
  }
}

std::deque<Sample> PackedSamples::unpack() && {
  latest_name_.clear();
  std::deque<Sample> samples;
  for (std::string& stored : pages_) {
    const std::string page = std::move(stored);  // so that the samples take its room
    for (unread_ = page; !unread_.empty();) {
      samples.push_back(take_sample());
      samples.back().arrival = static_cast<std::uint32_t>(samples.size() - 1);
    }
  }
  pages_.clear();
  return samples;
}

Sample PackedSamples::take_sample() {
  Sample sample;
  const std::uint64_t flags = take();
  sample.is_open_to_doubt = (flags & open_to_doubt) != 0;
  sample.is_frozen = (flags & frozen) != 0;
  sample.departed = (flags & departed) != 0;
  sample.capped = (flags & capped) != 0;
  sample.blank = (flags & blank) != 0;
  if ((flags & has_chance) != 0) sample.chance = std::bit_cast<float>(static_cast<std::uint32_t>(take()));
  if ((flags & has_time) != 0) {
    sample.time = Time(std::chrono::milliseconds(take()));
    sample.time_doubt = static_cast<TimeDoubt>(take());
  }
  sample.name = take(latest_name_);
  sample.feed = static_cast<std::uint32_t>(take());
  sample.scene = static_cast<std::uint32_t>(take());
  sample.fingerprint = take();
  sample.assumed_area = static_cast<std::int64_t>(take());
  sample.open_area = static_cast<std::int64_t>(take());
  sample.belt_area = static_cast<std::int64_t>(take());
  sample.overlap = static_cast<belt::Overlap>(take());
  if (sample.overlap == belt::Overlap::found) sample.advance = std::bit_cast<float>(static_cast<std::uint32_t>(take()));
  for (std::uint8_t& level : sample.extremes) level = static_cast<std::uint8_t>(take());
  for (float& measure : sample.measures) measure = std::bit_cast<float>(static_cast<std::uint32_t>(take()));
  sample.amounts.resize(take());
  for (Amount& amount : sample.amounts) {
    amount.class_index = static_cast<std::uint32_t>(take());
    amount.count = amount.sightings = static_cast<std::uint32_t>(take());
    amount.area = amount.shown_area = static_cast<std::int64_t>(take());
    amount.squared_areas = static_cast<double>(take());
    for (std::uint32_t& ends : amount.cut_ends) ends = static_cast<std::uint32_t>(take());
  }
  return sample;
}

void PackedSamples::put(std::uint64_t number) { append_varint(number, pages_.back()); }

void PackedSamples::put(const std::string& text, std::string& before) {
  const auto own = std::ranges::mismatch(text, before).in1;
  put(own - text.begin());
  put(text.end() - own);
  pages_.back().append(own, text.end());
  before = text;
}

std::uint64_t PackedSamples::take() { return take_varint(unread_).value(); }

const std::string& PackedSamples::take(std::string& before) {
  before.resize(take());
  const std::size_t length = take();
  before += unread_.substr(0, length);
  unread_.remove_prefix(length);
  return before;
}

}  // namespace velours
