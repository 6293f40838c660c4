#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

namespace penstock {

template <auto Free>
struct FunctionDeleter {
  void operator()(auto* handle) const noexcept { Free(handle); }
};

// Owns a C library's object: `Handle<PGresult, PQclear>`.
template <class T, auto Free>
using Handle = std::unique_ptr<T, FunctionDeleter<Free>>;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Calls `function` on destruction.
template <class Function>
class ScopeExit {
 public:
  explicit ScopeExit(Function function) : function_(std::move(function)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { function_(); }

 private:
  Function function_;
};

}  // namespace penstock
