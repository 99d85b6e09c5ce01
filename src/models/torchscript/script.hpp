#pragma once

#include <filesystem>

#include "models/interface/network.hpp"

namespace velours::model {

/// Throws Error with the reason if the file is no sound TorchScript.
std::unique_ptr<ModelFile> open_torchscript(const std::filesystem::path& file);

}  // namespace velours::model
