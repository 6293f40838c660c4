#include "formats/yaml/parser.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <sstream>

#include "base/format.h"
#include "base/text.h"

namespace penstock::yaml {
namespace {

constexpr size_t kMaxExpandedBytes = 32 << 20;
constexpr size_t kBytesPerValue = 32;
constexpr size_t kMaxMembers = 1000;
// yaml-cpp may scan a whole flow collection before it emits an event, at 400 bytes per item.
constexpr ptrdiff_t kMaxBracketsAndCommas = 500'000;

// A parsed value with unexpanded aliases: an alias is another pointer to the anchored node.
struct Node {
  enum class Kind { kNull, kUnquoted, kText, kList, kMapping };

  Kind kind;
  std::string text;
  std::vector<const Node*> children;  // For a mapping, alternating keys and values.
  size_t depth = 0;                   // The nesting depth of collections, with aliases expanded.
  size_t expanded_bytes = 0;          // The size with aliases expanded; 0 until `EndNode`.
};

// yaml-cpp 0.8 expands the escapes \N and \_ to the bytes 0x85 and 0xA0, without the lead byte that
// U+0085 and U+00A0 have in UTF-8.
std::string RepairEscapes(std::string_view text) {
  std::string repaired_text;
  int continuation_count = 0;
  for (const char byte : text) {
    const int leading_ones = std::countl_one(static_cast<unsigned char>(byte));
    if (leading_ones == 1 && continuation_count == 0) repaired_text += '\xC2';
    continuation_count = std::max(0, (leading_ones == 1 ? continuation_count : leading_ones) - 1);
    repaired_text += byte;
  }
  return repaired_text;
}

Json ParseUnquotedScalar(const std::string& text) {
  if (text == "True" || text == "TRUE" || text == "False" || text == "FALSE") return text[0] == 'T';
  return ParseJson(text, LongNumberMode::kKeepRaw).value_or(Json(text));
}

Json ToJson(const Node& node) {
  Json value;
  switch (node.kind) {
    case Node::Kind::kNull:
      break;
    case Node::Kind::kUnquoted:
      return ParseUnquotedScalar(node.text);
    case Node::Kind::kText:
      return node.text;
    case Node::Kind::kList:
      value = Json::array();
      for (const Node* child : node.children) value.push_back(ToJson(*child));
      break;
    case Node::Kind::kMapping:
      value = Json::object();
      for (size_t index = 0; index < node.children.size(); index += 2) {
        value[node.children[index]->text] = ToJson(*node.children[index + 1]);
      }
  }
  return value;
}

// Throwing an exception is the only way to stop yaml-cpp's parser.
struct ParseAbort : std::exception {
  ParseAbort(std::string_view code, std::string message)
      : code(code), message(std::move(message)) {}

  std::string_view code;
  std::string message;
};

// Aliases let a short document expand to a huge one. This handler sums the expanded size during
// parsing, so that a document over a limit is rejected before any alias is expanded.
class NodeTreeBuilder final : public YAML::EventHandler {
 public:
  const Node& root() const { return nodes_.front(); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    AddScalar(mark, anchor, {Node::Kind::kNull, "null"});
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    AddScalar(mark, anchor,
              {tag == "?" ? Node::Kind::kUnquoted : Node::Kind::kText, RepairEscapes(text)});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node& anchored_node = *anchors_.at(anchor);
    ValidateNode(mark, anchored_node);
    // An alias inside its own anchored node would expand infinitely.
    AddExpandedBytes(anchored_node.expanded_bytes == 0 ? kMaxExpandedBytes
                                                       : anchored_node.expanded_bytes);
    AttachToParent(anchored_node);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    BeginNode(mark, anchor, {.kind = Node::Kind::kList, .depth = 1});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    BeginNode(mark, anchor, {.kind = Node::Kind::kMapping, .depth = 1});
  }
  void OnSequenceEnd() override { EndNode(); }
  void OnMapEnd() override { EndNode(); }

 private:
  struct OpenNode {
    Node* node;
    size_t bytes_before;
  };

  void AddScalar(const YAML::Mark& mark, YAML::anchor_t anchor, Node scalar) {
    BeginNode(mark, anchor, std::move(scalar));
    EndNode();
  }

  void BeginNode(const YAML::Mark& mark, YAML::anchor_t anchor, Node new_node) {
    ValidateNode(mark, new_node);
    Node& node = nodes_.emplace_back(std::move(new_node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    open_nodes_.push_back({&node, bytes_});
    AddExpandedBytes(kBytesPerValue + node.text.size());
  }

  void EndNode() {
    const auto [node, bytes_before] = open_nodes_.back();
    open_nodes_.pop_back();
    node->expanded_bytes = bytes_ - bytes_before;
    if (!open_nodes_.empty()) AttachToParent(*node);
  }

  void AttachToParent(const Node& child) {
    Node& parent = *open_nodes_.back().node;
    parent.children.push_back(&child);
    parent.depth = std::max(parent.depth, child.depth + 1);
  }

  void AddExpandedBytes(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ <= kMaxExpandedBytes) return;
    throw ParseAbort(code::kLimitExceeded,
                     Format("the expanded YAML exceeds the limit of {}, counting {} bytes for each "
                            "value and its text",
                            FormatByteSize(kMaxExpandedBytes), kBytesPerValue));
  }

  void ValidateNode(const YAML::Mark& mark, const Node& node) const {
    if (open_nodes_.size() + node.depth > kMaxJsonDepth) {
      throw ParseAbort(code::kLimitExceeded,
                       Format("YAML nests deeper than {} levels", kMaxJsonDepth));
    }
    if (open_nodes_.empty()) return;
    const Node& parent = *open_nodes_.back().node;
    const bool is_key = parent.kind == Node::Kind::kMapping && parent.children.size() % 2 == 0;
    if (!is_key) return;
    if (parent.children.size() == 2 * kMaxMembers) {
      throw ParseAbort(code::kLimitExceeded,
                       Format("a YAML mapping has more than {} keys", kMaxMembers));
    }
    if (node.depth == 0) return;
    throw ParseAbort(code::kInvalidInput,
                     Format("on line {}, {}", mark.line + 1,
                            node.kind == Node::Kind::kMapping
                                ? "put quotes around {{ ... }}"
                                : "a mapping key is a list; keys must be scalars"));
  }

  std::deque<Node> nodes_;
  std::vector<OpenNode> open_nodes_;
  std::map<YAML::anchor_t, const Node*> anchors_;
  size_t bytes_ = 0;
};

}  // namespace

Result<Json> ParseDocument(const std::string& text) {
  const auto is_item_start = [](char c) { return c == '[' || c == '{' || c == ','; };
  if (std::ranges::count_if(text, is_item_start) > kMaxBracketsAndCommas) {
    return MakeError(code::kLimitExceeded,
                     Format("the YAML exceeds the limit of {} opening brackets and commas; a .json "
                            "file has no such limit",
                            kMaxBracketsAndCommas));
  }
  try {
    std::istringstream stream(text);
    NodeTreeBuilder builder;
    return YAML::Parser(stream).HandleNextDocument(builder) ? ToJson(builder.root()) : Json();
  } catch (const ParseAbort& abort) {
    return MakeError(abort.code, abort.message);
  } catch (const YAML::Exception& error) {
    return MakeError(code::kInvalidInput,
                     Format("malformed YAML at line {}, column {}: {}", error.mark.line + 1,
                            error.mark.column + 1, error.msg));
  }
}

}  // namespace penstock::yaml
