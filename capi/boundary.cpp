#include "boundary.hpp"

#include <optional>

#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

struct Failure {
  const char* shown = "";  // the message, or a constant if there was no memory for it
  std::string message;
  std::optional<InvalidPipeline> invalid;
  std::vector<velours_diagnostic> diagnostics;
};

thread_local Failure last;

velours_status fail_with(const InvalidPipeline& invalid) noexcept {
  velours_fail(VELOURS_INVALID_PIPELINE, invalid.what());
  try {
    last.diagnostics = converted(last.invalid.emplace(invalid).diagnostics(), [](const Diagnostic& mistake) {
      return velours_diagnostic{mistake.where.file.c_str(), mistake.where.line, mistake.message.c_str()};
    });
    return VELOURS_INVALID_PIPELINE;
  } catch (const std::bad_alloc&) {
    return VELOURS_OUT_OF_MEMORY;
  }
}

}  // namespace

velours_status capi::status_of_exception() noexcept {
  try {
    throw;
  } catch (const InvalidPipeline& invalid) {
    return fail_with(invalid);
  } catch (const InvalidArgument& error) {
    return velours_fail(VELOURS_INVALID_ARGUMENT, error.what());
  } catch (const PhotoError& error) {
    return velours_fail(VELOURS_PHOTO_FAILED, error.what());
  } catch (const OutOfMemory& error) {
    return velours_fail(VELOURS_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return velours_fail(VELOURS_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const Cancelled& error) {
    return velours_fail(VELOURS_CANCELLED, error.what());
  } catch (const std::exception& error) {
    return velours_fail(VELOURS_ERROR, error.what());
  } catch (...) {
    return velours_fail(VELOURS_ERROR, "an unknown exception was thrown");
  }
}

void capi::forget_last_error() { last.shown = ""; }

void capi::throw_last_error(velours_status status) {
  const std::string message = *last.shown != '\0' ? last.shown : "its callback returned " + std::to_string(status);
  if (status == VELOURS_OUT_OF_MEMORY) throw OutOfMemory(message);
  throw Error(message);
}

int32_t velours_api_version(void) { return VELOURS_API_VERSION; }

const char* velours_version(void) { return version(); }

const char* velours_last_error(void) { return last.shown; }

velours_status velours_last_diagnostics(const velours_diagnostic** diagnostics, size_t* count) {
  return guarded([&] { lend(last.diagnostics, diagnostics, count); });
}

velours_status velours_fail(velours_status status, const char* message) {
  try {
    last.message = text_or_empty(message);
    last.shown = last.message.c_str();
  } catch (const std::bad_alloc&) {
    last.shown = "there is not enough memory";
  }
  last.diagnostics.clear();
  return status;
}

void velours_free(void* handle) { delete static_cast<Handle*>(handle); }

velours_status velours_bytes_new(const void* data, size_t size, velours_bytes** bytes) {
  return guarded([&] { give(bytes, [&] { return bytes_of(data, size); }); });
}

velours_status velours_bytes_read(const velours_bytes* bytes, const char** data, size_t* size) {
  return guarded([&] {
    const std::string& held = need(bytes, "bytes").bytes;
    need(data, "data");
    need(size, "size") = held.size();
    *data = held.c_str();
  });
}
