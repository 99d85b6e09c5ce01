// What nearly every source includes. tidy.py has clang parse it once.
#include <fmt/format.h>

#include <algorithm>
#include <any>
#include <array>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <vector>
