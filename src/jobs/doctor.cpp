#include "velours/doctor.hpp"

#include <fmt/format.h>

#include "device/gpu/trials.hpp"
#include "device/torch/libtorch_version.hpp"
#include "io/remote/client.hpp"
#include "io/sources/video.hpp"
#include "models/kernel_trial.hpp"
#include "models/onnx/version.hpp"
#include "ops/conv/instruction_set.hpp"
#include "quality/mail/smtp.hpp"
#include "quality/outputs/mqtt.hpp"
#include "quality/outputs/webhook.hpp"
#include "velours/velours.hpp"

namespace velours {
namespace {

std::string cpu_kernels() {
  if (conv::instruction_sets().empty()) return "LibTorch's, since the processor has no AVX2";
  constexpr std::array names{"AVX2", "AVX2 with VNNI", "AVX-512", "AVX-512 with VNNI", "AVX-512 with VNNI and bf16"};
  return names.at(static_cast<std::size_t>(conv::instruction_sets().back()));
}

/// `load` may give a description.
Finding optional_part(std::string subject, const auto& load) {
  try {
    if constexpr (std::is_void_v<decltype(load())>) {
      load();
      return {std::move(subject), "ready"};
    } else {
      return {subject, load()};
    }
  } catch (const Error& error) {
    return {std::move(subject), error.what()};
  }
}

Finding examine(Gpu& gpu) {
  const std::string subject = fmt::format("cuda:{}", gpu.index());
  const std::string description = gpu.identity().description;
  try {
    gpu.trials->forget_all();
    model::expect_sound_kernels(gpu);
    return {subject, description + "; its kernels agree with the CPU"};
  } catch (const Error& error) {
    return {subject, description + "; " + error.what(), true};
  }
}

}  // namespace

std::vector<Finding> examine_installation() {
  std::vector<Finding> findings{{"Velours", version()},
                                {"LibTorch", loaded_libtorch_version()},
                                {"CPU kernels", cpu_kernels()},
                                optional_part("mail", mail::expect_libcurl),
                                optional_part("webhooks", outputs::expect_webhooks),
                                optional_part("MQTT", outputs::expect_mqtt),
                                optional_part("URLs", [] { std::ignore = remote::escaped("needs libcurl"); }),
                                optional_part("video", sources::expect_video_decoder),
                                optional_part("ONNX", model::describe_onnx_runtime)};
  const Registry registry = standard_registry();
  for (int index = 0;; ++index) {
    try {
      findings.push_back(examine(*registry.open_gpu(index)));
    } catch (const NoGpu& error) {
      if (index == 0) findings.push_back({"GPU", error.what()});
      return findings;
    } catch (const GpuError& error) {
      findings.push_back({"GPU", error.what(), true});
      return findings;
    }
  }
}

}  // namespace velours
