#pragma once

#include "ops/conv/layer.hpp"

namespace velours::conv {

/// The largest byte of each channel under the layer's kernel, which must everywhere lie partly on the image.
void max_pool(const Layer& layer, const std::uint8_t* input, const Operands& operands, Threads threads);

}  // namespace velours::conv
