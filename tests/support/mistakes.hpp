#pragma once

#include <doctest/doctest.h>

#include <string>

#include "velours/pipeline.hpp"

namespace velours::test {

/// What the check says of a pipeline, one mistake a line; empty if it passes.
inline std::string mistakes(const PipelineSpec& spec, const Registry& registry) {
  try {
    const Pipeline pipeline(spec, registry);
    return "";
  } catch (const InvalidPipeline& invalid) {
    return invalid.what();
  }
}

inline doctest::String shown(const std::string& text) { return text.c_str(); }

}  // namespace velours::test

#define CHECK_CONTAINS(text, part) CHECK(velours::test::shown(text) == doctest::Contains(part))
