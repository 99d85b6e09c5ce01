// What every C function does on its way in and out.
#pragma once

#include <array>
#include <concepts>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "velours.h"
#include "velours/error.hpp"

namespace velours::capi {

class InvalidArgument : public Error {
 public:
  using Error::Error;
};

class Cancelled : public Error {
 public:
  using Error::Error;
};

/// Sets the thread's message from the exception in flight.
velours_status status_of_exception() noexcept;

/// No exception gets past this.
velours_status guarded(const auto& work) noexcept {
  try {
    work();
    return VELOURS_OK;
  } catch (...) {
    return status_of_exception();
  }
}

/// For work that can only fail through its arguments.
velours_status guarded_arguments(const auto& work) noexcept {
  const velours_status status = guarded(work);
  return status == VELOURS_ERROR ? VELOURS_INVALID_ARGUMENT : status;
}

void forget_last_error();
[[noreturn]] void throw_last_error(velours_status status);

/// Runs a host's callback, and throws what it reports.
void call_host(const auto& callback) {
  forget_last_error();
  if (const velours_status status = callback(); status != VELOURS_OK) throw_last_error(status);
}

/// The only base of every handle, so that any of them can be freed, and told from the others, through a void*.
struct Handle {
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  virtual ~Handle() = default;
};

/// What an argument points to. Throws if it is null, or a handle of another kind.
template <class T>
T& need(T* pointer, const char* name) {
  if (pointer == nullptr) throw InvalidArgument(std::string(name) + " is null");
  if constexpr (std::derived_from<std::remove_const_t<T>, Handle>) {
    const void* untyped = pointer;
    const auto* handle = static_cast<const Handle*>(untyped);
    if (typeid(*handle) != typeid(T)) throw InvalidArgument(std::string(name) + " is another kind of handle");
  }
  return *pointer;
}

inline std::string text(const char* pointer, const char* name) { return &need(pointer, name); }

inline std::string text_or_empty(const char* pointer) { return pointer == nullptr ? "" : pointer; }

template <class T>
std::span<T> array(T* items, std::size_t count, const char* name) {
  // Such a count is a negative number that was converted.
  if (count > PTRDIFF_MAX / sizeof(std::array<T, 1>))
    throw InvalidArgument(std::string(name) + " has an impossible count");
  return count == 0 ? std::span<T>() : std::span(&need(items, name), count);
}

inline std::string bytes_of(const void* data, std::size_t size) {
  const auto bytes = array(static_cast<const char*>(data), size, "data");
  return {bytes.begin(), bytes.end()};
}

/// Hands out a new handle. `make` runs only once there is somewhere to put it.
template <class H>
void give(H** out, const auto& make) {
  H*& place = need(out, "the output");
  place = new H(make());
}

/// Sets two outputs, or neither.
template <class T>
void lend(const std::vector<T>& items, const T** out, std::size_t* count) {
  need(out, "the output");
  need(count, "count") = items.size();
  *out = items.data();
}

template <class Items, class Convert>
auto converted(const Items& items, const Convert& convert) {
  std::vector<decltype(convert(*items.begin()))> result;
  result.reserve(items.size());
  for (const auto& item : items) result.push_back(convert(item));
  return result;
}

inline std::vector<std::string> texts(const char* const* pointers, std::size_t count, const char* name) {
  return converted(array(pointers, count, name), [&](const char* pointer) { return text(pointer, name); });
}

inline std::vector<std::filesystem::path> paths(const char* const* pointers, std::size_t count, const char* name) {
  return converted(texts(pointers, count, name), [](const std::string& one) { return std::filesystem::path(one); });
}

/// Keeps what a C view points to, for as long as its handle lives.
class Arena {
 public:
  template <class T, class... Arguments>
  T& make(Arguments&&... arguments) {
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    kept_.push_back(object);
    return *object;
  }

  const char* keep(std::string text) { return make<std::string>(std::move(text)).c_str(); }

  template <class T>
  const T* keep(std::vector<T> items) {
    items.reserve(1);  // never null
    return make<std::vector<T>>(std::move(items)).data();
  }

  /// The strings must outlive the arena.
  const char* const* pointers_to(const std::vector<std::string>& strings) {
    return keep(converted(strings, [](const std::string& string) { return string.c_str(); }));
  }

 private:
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace velours::capi
