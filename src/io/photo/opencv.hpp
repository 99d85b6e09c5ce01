// Between Image and OpenCV. For this folder's source files only.
#pragma once

#include <opencv2/core.hpp>

#include <cstdint>
#include <new>
#include <string>

#include "velours/error.hpp"
#include "velours/image.hpp"

namespace velours::photo {

/// The same pixels, not to be written to.
inline cv::Mat as_mat(const Image& image) {
  return {image.size().height, image.size().width, CV_8UC3, const_cast<std::uint8_t*>(image.row(0)),
          static_cast<std::size_t>(image.stride())};
}

/// A new image, which `fill(cv::Mat&)` writes as the output of an OpenCV function.
template <class Fill>
Image make_image(Size size, Fill fill) {
  return Image::make(size, [&](std::uint8_t* pixels) {
    cv::Mat output(size.height, size.width, CV_8UC3, pixels);
    // Inside a parallel loop OpenCV starts no threads. Its OpenMP builds abort if memory is too short for one.
    cv::parallel_for_(cv::Range(0, 1), [&](const cv::Range&) { fill(output); });
  });
}

/// Runs `work`, and turns what the allocator and OpenCV throw into our own errors. `task` completes "cannot ...".
template <class Work>
auto reporting_memory(const char* task, Work work) {
  try {
    return work();
  } catch (const cv::Exception& error) {
    if (error.code != cv::Error::StsNoMem) throw PhotoError(std::string("cannot ") + task + ": " + error.err);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  throw OutOfMemory(std::string("there is not enough memory to ") + task);
}

}  // namespace velours::photo
