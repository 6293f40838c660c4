#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace penstock::http_client {

// One value of a `JsonPage`, followed in memory by all of its descendants. Access is lenient: an
// absent member is null, and iterating over a scalar yields no items.
class Node {
 public:
  enum class Kind : uint8_t { kNull, kLiteral, kString, kArray, kObject };

  class Iterator {
   public:
    explicit Iterator(const Node* node) : node_(node) {}
    const Node& operator*() const { return *node_; }
    void operator++() { node_ = node_->next(); }
    bool operator==(const Iterator&) const = default;

   private:
    const Node* node_;
  };

  Node(Kind kind, std::string_view text)
      : data_(text.data()), size_(static_cast<uint32_t>(text.size())), kind_(kind) {}
  Node(const Node&) = delete;
  Node(Node&&) = default;

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_nested() const { return kind_ >= Kind::kArray; }
  // Returns a string's unescaped content, or the source text of a number or boolean, or else "".
  std::string_view text() const { return {data_, is_nested() ? 0 : size_}; }

  // Iterates over an array's items, or over an object's alternating keys and values.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(next()); }
  const Node* next() const { return this + 1 + (is_nested() ? size_ : 0); }

  const Node& operator[](std::string_view key) const;

  // Calls `visitor(key, value)` for each member of an object.
  void ForEachMember(auto visitor) const {
    if (kind_ != Kind::kObject) return;
    for (const Node* key = this + 1; key != next(); key = key->next()->next()) {
      visitor(key->text(), *key->next());
    }
  }

  void AppendJson(std::string& out) const;
  Json ToJson() const;

 private:
  friend class JsonPage;

  const char* data_;
  uint32_t size_;  // The text length, or the descendant count of an array or an object.
  Kind kind_;
};

// Parses a large JSON response in one pass and keeps each number as text. An instance can be reused
// for successive pages; each `Parse` invalidates the previous nodes.
class JsonPage {
 public:
  JsonPage();
  ~JsonPage();

  // Returns the root node. `service` is the service name for error messages.
  Result<const Node*> Parse(std::string body, std::string_view service);

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
};

}  // namespace penstock::http_client
