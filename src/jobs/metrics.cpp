#include "jobs/metrics.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <fstream>

#include "base/json.hpp"

namespace velours::job {
namespace {

std::string label(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name,
                     absl::StrReplaceAll(valid_utf8(value), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
}

std::string sample(std::string_view name, const std::string& labels, auto value) {
  return fmt::format("velours_{}{{{}}} {}\n", name, labels, value);
}

std::string heading(std::string_view name, std::string_view help) {
  return fmt::format("# HELP velours_{0} {1}\n# TYPE velours_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

}  // namespace

Metrics::Metrics(const std::filesystem::path& file, const std::filesystem::path& job_folder, Logger log)
    : name_(file.filename()), folder_label_(label("folder", job_folder.string())), log_(std::move(log)) {
  if (file.empty()) return;
  std::string start(std::string_view("# HELP velours_").size(), '\0');
  if (std::ifstream earlier(file);
      earlier.read(start.data(), std::ssize(start)).gcount() > 0 && start != "# HELP velours_") {
    throw Error(file.string() +
                ": this is not a metrics file of Velours, and will not be written over; choose another");
  }
  folder_.emplace(std::filesystem::absolute(file).parent_path()).write(name_, text());
}

void Metrics::take_summaries(const Results& summaries) {
  gauges_.clear();
  for (const auto& [source, value] : summaries.values) {
    for (const Gauge& gauge : value.gauges()) {
      std::string labels = folder_label_ + "," + label("step", source.step);
      for (const auto& [name, text] : gauge.labels) labels += "," + label(name, text);
      std::string& lines = gauges_.try_emplace(gauge.name, heading(gauge.name, gauge.help)).first->second;
      lines += sample(gauge.name, labels, gauge.value);
    }
  }
}

std::string Metrics::text() const {
  std::string text;
  const auto add = [&](std::string_view name, auto value, std::string_view help) {
    text += heading(name, help) + sample(name, folder_label_, value);
  };
  add("photos_done_total", done, "Photos done since the run began.");
  add("photos_failed_total", failed, "Photos that failed since the run began.");
  add("photos_late_total", late, "Photos that came after their day or lot had closed.");
  add("photos_waiting", waiting, "Photos still to do, or still being written.");
  add("lag_seconds", lag_seconds, "How long the oldest of those has waited in a watched folder.");
  add("refresh_seconds", refresh_seconds, "How long a watch's latest refresh took.");
  add("periods_closed_total", closed, "Days or lots closed since the run began.");
  add("corrections_total", corrections, "Closed days or lots whose verdict has changed since the run began.");
  add("cameras_silent", silent_cameras, "Cameras that have stopped sending photos.");
  add("alarms", alarms, "Alarms that have risen and not cleared.");
  add("undelivered", undelivered, "Mails and messages that wait to be sent.");
  add("last_photo_timestamp_seconds", last_photo, "When a photo was last done, or else when the run began.");
  add("update_timestamp_seconds", std::time(nullptr), "When this file was written.");
  text += heading("memory_moves_total", "What was done about short memory.");
  for (int kind = 0; kind <= static_cast<int>(MemoryMove::Kind::stop_prefetch); ++kind) {
    const auto move = static_cast<MemoryMove::Kind>(kind);
    text += sample("memory_moves_total", folder_label_ + "," + label("move", to_string(move)),
                   memory_moves.contains(move) ? memory_moves.at(move) : 0);
  }
  for (const auto& [name, lines] : gauges_) text += lines;
  return text;
}

void Metrics::write() {
  if (!folder_) return;
  written_ = std::chrono::steady_clock::now();
  try {
    folder_->write(name_, text());
    is_failing_ = false;
  } catch (const Error& error) {
    if (!std::exchange(is_failing_, true) && log_) log_(LogLevel::warning, error.what());
  }
}

void Metrics::write_if_due() {
  if (std::chrono::steady_clock::now() - written_ >= std::chrono::seconds(1)) write();
}

}  // namespace velours::job
