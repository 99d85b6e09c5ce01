// libjpeg with exceptions. Left alone, it prints its warnings and exits on an error.
#pragma once

// clang-format off
#include <cstdio>  // jpeglib.h needs it first
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <csetjmp>
#include <new>

namespace velours::photo {

class JpegErrors : public jpeg_error_mgr {
 public:
  /// Warnings count as errors, unless `is_harmless` lets them pass.
  explicit JpegErrors(bool (*is_harmless)(j_common_ptr) = nullptr) : jpeg_error_mgr{}, is_harmless_(is_harmless) {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr codec) { std::longjmp(static_cast<JpegErrors*>(codec->err)->escape_, 1); };
    emit_message = [](j_common_ptr codec, int level) {
      const auto* self = static_cast<JpegErrors*>(codec->err);
      const bool is_warning = level < 0;
      if (is_warning && !(self->is_harmless_ && self->is_harmless_(codec))) self->error_exit(codec);
    };
  }

  /// False if libjpeg gave up, for the reason in `msg_code`. It jumps out of `calls`, which must own nothing.
  template <class Calls>
  [[nodiscard]] bool attempt(Calls calls) {
    if (setjmp(escape_) == 0) {
      calls();
      return true;
    }
    if (msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    return false;
  }

 private:
  bool (*is_harmless_)(j_common_ptr);
  std::jmp_buf escape_{};
};

}  // namespace velours::photo
