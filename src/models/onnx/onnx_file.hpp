#pragma once

#include <filesystem>

#include "models/interface/network.hpp"

namespace velours::model {

std::unique_ptr<ModelFile> open_onnx(const std::filesystem::path& file, const CardText& beside);

/// An R-CNN as an archive of its networks in ONNX, with its settings. docs/formats.md has the format.
std::unique_ptr<ModelFile> open_rcnn_bundle(const std::filesystem::path& file, const CardText& beside);

}  // namespace velours::model
