#pragma once

#include "models/torchscript/script.hpp"

namespace velours::model {

/// Chooses the backend for a file.
inline std::unique_ptr<ModelFile> open_model(const std::filesystem::path& file) { return open_torchscript(file); }

}  // namespace velours::model
