#include "quality/time/requested_lots.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <ranges>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "velours/output_folder.hpp"

namespace velours::timing {
namespace {

bool is_open(const Period& lot) { return lot.end == absl::InfiniteFuture(); }

absl::Time time_in(const Json& text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text.get<std::string>(), &time, nullptr))
    throw Error(in_quotes(text.get<std::string>()) + " is not a time such as 2026-06-01T06:00:00Z");
  return time;
}

/// A lot on each line, so that a person can mend one.
std::string text_of(const std::vector<Period>& lots) {
  const auto written = [](absl::Time time) { return absl::FormatTime("%FT%H:%M:%E3SZ", time, absl::UTCTimeZone()); };
  std::string text = "[";
  for (const Period& lot : lots) {
    text += (&lot == lots.data() ? "\n" : ",\n") + json_text({{"id", lot.name},
                                                              {"start", written(lot.start)},
                                                              {"end", is_open(lot) ? Json() : Json(written(lot.end))},
                                                              {"fields", *lot.fields}});
  }
  return text + "\n]\n";
}

/// `change` gets the lots and the time, and gives the lot that it is about.
Period under_lock(const std::filesystem::path& file,
                  const std::function<Period(std::vector<Period>&, absl::Time)>& change) {
  const int lock = open((file.parent_path() / ".job.lots.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) throw Error(fmt::format("{}: cannot write: {}", file.string(), system_reason()));
  const absl::Cleanup unlock = [&] { close(lock); };
  if (flock(lock, LOCK_EX) != 0) throw Error(fmt::format("{}: cannot lock it: {}", file.string(), system_reason()));
  std::vector<Period> lots = about(file.string(), [&] { return read_requested_lots(file); });
  absl::Time now = absl::FromUnixMillis(absl::ToUnixMillis(absl::Now()));
  // The machine's clock may have been set back.
  if (!lots.empty())
    now = std::max(now, is_open(lots.back()) ? lots.back().start + absl::Milliseconds(1) : lots.back().end);
  Period lot = change(lots, now);
  OutputFolder(file.parent_path()).write(file.filename(), text_of(lots));
  return lot;
}

void expect_short_line(std::string_view what, const std::string& text) {
  constexpr std::size_t longest = 200;
  const auto is_control = [](unsigned char letter) { return absl::ascii_iscntrl(letter); };
  if (text.size() > longest || std::ranges::any_of(text, is_control) || valid_utf8(text) != text)
    throw Error(fmt::format("{} must be one line of UTF-8, of at most {} bytes", what, longest));
}

}  // namespace

std::vector<Period> read_requested_lots(const std::filesystem::path& file) try {
  std::vector<Period> lots;
  if (stamp_of(file).empty()) return lots;
  constexpr std::size_t max_bytes = std::size_t{256} << 20U;
  const Json all = Json::parse(read_file(file, max_bytes));
  for (const Json& lot : all.get_ref<const Json::array_t&>()) {
    const Period period{lot.at("id"), time_in(lot.at("start")),
                        lot.at("end").is_null() ? absl::InfiniteFuture() : time_in(lot["end"]),
                        std::make_shared<const Fields>(lot.value("fields", Fields()))};
    if (period.end <= period.start || (!lots.empty() && period.start < lots.back().end))
      throw Error("the lot " + in_quotes(period.name) + " ends before its start, or starts before the one above ends");
    lots.push_back(period);
  }
  return lots;
} catch (const Json::exception&) {
  throw Error("it is not a JSON list of lots, each with an id, a start and an end");
}

Period open_lot(const std::filesystem::path& file, const std::string& id, const Fields& fields) {
  constexpr std::size_t most_fields = 50;
  if (trimmed(id).empty()) throw Error("a lot needs an id");
  if (fields.size() > most_fields) throw Error(fmt::format("a lot may have at most {} fields", most_fields));
  expect_short_line("a lot's id", id);
  for (const auto& [name, value] : fields) {
    expect_short_line("a field's name", name);
    expect_short_line("the field " + in_quotes(name), value);
  }
  return under_lock(file, [&](std::vector<Period>& lots, absl::Time now) {
    const bool has_open_lot = !lots.empty() && is_open(lots.back());
    if (!has_open_lot || lots.back().name != id) {
      // A closed lot is known by its id and its day, and a baler's counter comes round again.
      const auto is_twin = [&](const Period& lot) { return lot.name == id && now - lot.start < absl::Hours(48); };
      if (std::ranges::any_of(lots, is_twin))
        throw Error("the lot " + in_quotes(id) + " was opened within the last two days, and has closed; use a new id");
      if (has_open_lot) lots.back().end = now;
      lots.push_back({id, now, absl::InfiniteFuture(), std::make_shared<const Fields>()});
    }
    Fields all = fields;
    all.insert(lots.back().fields->begin(), lots.back().fields->end());
    lots.back().fields = std::make_shared<const Fields>(std::move(all));
    return lots.back();
  });
}

Period close_lot(const std::filesystem::path& file, const std::string& id) {
  return under_lock(file, [&](std::vector<Period>& lots, absl::Time now) {
    const auto newest_first = std::views::reverse(lots);
    const auto lot = std::ranges::find_if(
        newest_first, [&](const Period& one) { return id.empty() ? is_open(one) : one.name == id; });
    if (lot == newest_first.end())
      throw Error(id.empty() ? "no lot is open" : "no lot " + in_quotes(id) + " was opened");
    if (is_open(*lot)) lot->end = now;
    return *lot;
  });
}

}  // namespace velours::timing
