#include "cli/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/terminal.hpp"

namespace velours::cli {
namespace {

constexpr const char* clear_line = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) == 1 && !complains_in_json()) {}

ProgressBar::~ProgressBar() { clear(); }

void ProgressBar::clear() const {
  if (on_terminal_) std::fputs(clear_line, stderr);
}

void ProgressBar::show(const Progress& progress) {
  if (!on_terminal_ || progress.to_do == 0) return;
  const auto now = std::chrono::steady_clock::now();
  constexpr std::size_t width = 24;
  const std::size_t filled = width * progress.worked / progress.to_do;
  std::string line =
      fmt::format("{:█<{}}{:░<{}} {}/{} photos", "", filled, "", width - filled, progress.worked, progress.to_do);
  if (progress.worked == 0) {
    start_ = now;
  } else {
    const double each = std::chrono::duration<double>(now - start_).count() / static_cast<double>(progress.worked);
    const auto left = static_cast<std::int64_t>(each * static_cast<double>(progress.to_do - progress.worked));
    line += fmt::format(", {:.2f} s each, {}:{:02} left", each, left / 60, left % 60);
  }
  std::fputs((clear_line + line).c_str(), stderr);
}

}  // namespace velours::cli
