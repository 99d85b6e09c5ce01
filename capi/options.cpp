#include "base/cache_folder.hpp"
#include "base/host_memory.hpp"
#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

static_assert(static_cast<int>(LogLevel::info) == VELOURS_LOG_INFO &&
              static_cast<int>(LogLevel::warning) == VELOURS_LOG_WARNING);
static_assert(static_cast<int>(Crowds::objects) == VELOURS_CROWDS_ARE_OBJECTS &&
              static_cast<int>(Crowds::ignore) == VELOURS_CROWDS_ARE_IGNORED);

velours_status velours_cache_folder(velours_bytes** path) {
  return guarded([&] { give(path, [] { return cache_folder().string(); }); });
}

velours_status velours_available_memory(int64_t* bytes) {
  return guarded([&] { need(bytes, "bytes") = free_host_bytes(); });
}

velours_status velours_parse_memory_size(const char* text, int64_t* bytes) {
  return guarded_arguments([&] { need(bytes, "bytes") = parse_memory_size(capi::text(text, "text")); });
}

velours_status velours_options_new(velours_options** options) {
  return guarded([&] { give(options, [] { return JobOptions(); }); });
}

velours_status velours_options_set_device(velours_options* options, const char* device) {
  return guarded([&] { need(options, "options").job.device = text(device, "device"); });
}

velours_status velours_options_set_log(velours_options* options,
                                       void (*log)(void* user, int32_t level, const char* message), void* user) {
  return guarded([&] {
    need(options, "options").job.log = [=](LogLevel level, const std::string& message) {
      if (log != nullptr) log(user, static_cast<int32_t>(level), message.c_str());
    };
  });
}

velours_status velours_options_set_memory(velours_options* options, int64_t bytes) {
  return guarded([&] {
    if (bytes < 0) throw InvalidArgument("a memory budget cannot be negative");
    need(options, "options").job.memory.budget_bytes = bytes > 0 ? std::optional(bytes) : std::nullopt;
  });
}

velours_status velours_options_set_gpu_wait(velours_options* options, int32_t milliseconds) {
  return guarded([&] {
    if (milliseconds < 0) throw InvalidArgument("a wait cannot be negative");
    need(options, "options").job.memory.gpu_wait = std::chrono::milliseconds(milliseconds);
  });
}

velours_status velours_options_set_folder(velours_options* options, const char* folder) {
  return guarded([&] { need(options, "options").session_folder = text(folder, "folder"); });
}

velours_status velours_options_set_restart(velours_options* options, int32_t restart) {
  return guarded([&] { need(options, "options").job.restart = restart != 0; });
}

velours_status velours_options_set_progress(velours_options* options,
                                            void (*progress)(void* user, size_t worked, size_t to_do, size_t total),
                                            void* user) {
  return guarded([&] {
    need(options, "options").job.on_progress = [=](const Progress& now) {
      if (progress != nullptr) progress(user, now.worked, now.to_do, now.total);
    };
  });
}

velours_status velours_options_set_cancel(velours_options* options, int32_t (*cancelled)(void* user), void* user) {
  return guarded(
      [&] { need(options, "options").job.cancelled = [=] { return cancelled != nullptr && cancelled(user) != 0; }; });
}

velours_status velours_options_set_metrics(velours_options* options, const char* file) {
  return guarded([&] { need(options, "options").job.metrics_file = text(file, "file"); });
}

velours_status velours_options_set_keeping(velours_options* options, double days, double frame_days) {
  return guarded([&] {
    WatchOptions& watch = need(options, "options").watch;
    watch.keep_days = days == 0 ? std::nullopt : std::optional(days);
    watch.keep_frames_days = frame_days;
  });
}

velours_status velours_options_set_video(velours_options* options, double every_seconds, const int64_t* start_unix_ms) {
  return guarded([&] {
    constexpr int64_t year_10000 = 253'402'300'800'000;
    if (start_unix_ms != nullptr && (*start_unix_ms < 0 || *start_unix_ms > year_10000))
      throw InvalidArgument("the start is not a time from 1970 to 9999");
    need(options, "options").video = {
        every_seconds == 0 ? std::nullopt : std::optional(every_seconds),
        start_unix_ms == nullptr ? std::nullopt : std::optional(Time(std::chrono::milliseconds(*start_unix_ms)))};
  });
}

velours_status velours_options_set_crowds(velours_options* options, int32_t crowds) {
  return guarded([&] {
    if (crowds < VELOURS_CROWDS_UNSTATED || crowds > VELOURS_CROWDS_ARE_IGNORED)
      throw InvalidArgument("crowds is none of the VELOURS_CROWDS values");
    need(options, "options").evaluation.crowds = static_cast<Crowds>(crowds);
  });
}

velours_status velours_options_map_class(velours_options* options, const char* name, const char* new_name) {
  return guarded([&] {
    need(options, "options").evaluation.class_map.insert_or_assign(text(name, "name"), text(new_name, "new_name"));
  });
}
