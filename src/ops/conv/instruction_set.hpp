#pragma once

#include <vector>

namespace velours::conv {

/// Those that have kernels, from the slowest to the fastest. VNNI matters only to int8.
enum class InstructionSet { avx2, avx_vnni, avx512, avx512_vnni, avx512_bf16 };

/// The ones that this processor has, in that order.
const std::vector<InstructionSet>& instruction_sets();

bool has_bf16();
bool has_amx();

/// How many output channels the kernels make at once.
constexpr int panel_width(InstructionSet set) { return set >= InstructionSet::avx512 ? 32 : 16; }

}  // namespace velours::conv
