#pragma once

#include "ops/conv/task.hpp"

namespace velours::conv {

/// Where the kernel lies on the input, for one output pixel of a task after another.
class Window {
 public:
  explicit Window(const Task& task) : layer_(task.layer), input_(task.operands.size) {
    const Size output = layer_.output_size(input_);
    image = task.first / output.area();
    left = static_cast<int>(task.first % output.width) * layer_.stride.width - layer_.padding.width;
    top = static_cast<int>(task.first / output.width % output.height) * layer_.stride.height - layer_.padding.height;
  }

  void advance() {
    left += layer_.stride.width;
    if (left + layer_.kernel.width <= input_.width + layer_.padding.width) return;
    left = -layer_.padding.width;
    top += layer_.stride.height;
    if (top + layer_.kernel.height <= input_.height + layer_.padding.height) return;
    top = -layer_.padding.height;
    ++image;
  }

  /// The part that is not on the padding. Its sides are in the wrong order if there is none.
  [[nodiscard]] Rect inside() const {
    return {std::max(left, 0), std::max(top, 0), std::min(left + layer_.kernel.width, input_.width),
            std::min(top + layer_.kernel.height, input_.height)};
  }

  std::int64_t image = 0;
  int left = 0;
  int top = 0;

 private:
  Layer layer_;
  Size input_;
};

}  // namespace velours::conv
