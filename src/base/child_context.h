#pragma once

#include <stop_token>

#include "base/context.h"

namespace penstock {

// A `Context` that is cancelled with its parent, or independently by `Stop`. Thread-safe.
class ChildContext {
 public:
  explicit ChildContext(const Context& parent)
      : context_(parent), parent_stop_callback_(parent.stop_token, StopForwarder{source_}) {
    context_.stop_token = source_.get_token();
  }

  const Context& context() const { return context_; }
  void Stop() { source_.request_stop(); }

 private:
  struct StopForwarder {
    std::stop_source& source;
    void operator()() const { source.request_stop(); }
  };

  std::stop_source source_;
  Context context_;
  std::stop_callback<StopForwarder> parent_stop_callback_;
};

}  // namespace penstock
