#pragma once

#include "device/gpu/array.hpp"
#include "device/gpu/kernels/rows.hpp"

namespace velours::gpu {

/// Lays out a thread for each row of each item.
class BandTable {
 public:
  void add(int y0, int y1) {
    bands_.push_back({threads_, y0});
    threads_ += y1 - y0;
  }

  [[nodiscard]] std::size_t items() const { return bands_.size(); }
  [[nodiscard]] std::int64_t threads() const { return threads_; }

  /// Valid as long as the table.
  Bands upload_to(Gpu& gpu) {
    uploaded_ = upload(gpu, bands_);
    return {uploaded_.data(), std::ssize(bands_)};
  }

 private:
  std::vector<Band> bands_;
  std::int64_t threads_ = 0;
  Array<Band> uploaded_;
};

}  // namespace velours::gpu
