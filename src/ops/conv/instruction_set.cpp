#include "ops/conv/instruction_set.hpp"

#include "ops/conv/target.hpp"

namespace velours::conv {

const std::vector<InstructionSet>& instruction_sets() {
  static const auto sets = [] {
    std::vector<InstructionSet> found;
#if defined(__x86_64__)
    if (!VELOURS_CPU_HAS("avx2") || !VELOURS_CPU_HAS("fma")) return found;
    found.push_back(InstructionSet::avx2);
    if (VELOURS_CPU_HAS("avxvnni")) found.push_back(InstructionSet::avx_vnni);
    if (!VELOURS_CPU_HAS("avx512bw")) return found;
    found.push_back(InstructionSet::avx512);
    if (!VELOURS_CPU_HAS("avx512vnni")) return found;
    found.push_back(InstructionSet::avx512_vnni);
    if (VELOURS_CPU_HAS("avx512bf16")) found.push_back(InstructionSet::avx512_bf16);
#endif
    return found;
  }();
  return sets;
}

bool has_bf16() { return !instruction_sets().empty() && instruction_sets().back() == InstructionSet::avx512_bf16; }

bool has_amx() {
#if defined(__x86_64__)
  return VELOURS_CPU_HAS("amx-bf16");
#else
  return false;
#endif
}

}  // namespace velours::conv
