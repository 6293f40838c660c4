#include "http_client/json_page.h"

#include <simdjson.h>

#include "base/format.h"
#include "base/text.h"
#include "columnar/number.h"
#include "http_client/client.h"

namespace penstock::http_client {

namespace ondemand = simdjson::ondemand;

const Node& Node::operator[](std::string_view key) const {
  static const Node kNullNode(Kind::kNull, "");
  const Node* result = &kNullNode;
  ForEachMember([&](std::string_view name, const Node& value) {
    if (name == key) result = &value;
  });
  return *result;
}

void Node::AppendJson(std::string& out) const {
  if (kind_ == Kind::kString) return AppendJsonString(out, text());
  if (!is_nested()) {
    out += is_null() ? "null" : text();
    return;
  }
  const bool is_object = kind_ == Kind::kObject;
  out += is_object ? '{' : '[';
  size_t index = 0;
  for (const Node& item : *this) {
    if (index > 0) out += is_object && index % 2 == 1 ? ':' : ',';
    item.AppendJson(out);
    ++index;
  }
  out += is_object ? '}' : ']';
}

Json Node::ToJson() const {
  std::string text;
  AppendJson(text);
  return ParseJson(text, LongNumberMode::kKeepRaw).value_or(nullptr);
}

// The methods throw `simdjson_error`, which `JsonPage::Parse` catches.
struct JsonPage::Parser {
  ondemand::parser parser;
  std::string body;
  std::vector<Node> nodes;

  void AddValue(ondemand::value value, size_t depth) {
    const ondemand::json_type type = value.type();
    if (type == ondemand::json_type::string) {
      nodes.emplace_back(Node::Kind::kString, value.get_string().value());
    } else if (type == ondemand::json_type::array || type == ondemand::json_type::object) {
      AddContainer(value, type == ondemand::json_type::object, depth);
    } else if (const std::string_view text = TrimWhitespace(value.raw_json_token());
               text == "null") {
      nodes.emplace_back(Node::Kind::kNull, "");
    } else if (text == "true" || text == "false" || DecimalLiteral::Parse(text)) {
      nodes.emplace_back(Node::Kind::kLiteral, text);
    } else {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
  }

  void AddContainer(ondemand::value& value, bool is_object, size_t depth) {
    if (depth == kMaxJsonDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    const size_t node_index = nodes.size();
    nodes.emplace_back(is_object ? Node::Kind::kObject : Node::Kind::kArray, "");
    if (is_object) {
      for (auto member : value.get_object()) {
        nodes.emplace_back(Node::Kind::kString, member.unescaped_key().value());
        AddValue(member.value().value(), depth + 1);
      }
    } else {
      for (auto item : value.get_array()) AddValue(item.value(), depth + 1);
    }
    nodes[node_index].size_ = static_cast<uint32_t>(nodes.size() - node_index - 1);
  }
};

JsonPage::JsonPage() : parser_(std::make_unique<Parser>()) {}
JsonPage::~JsonPage() = default;

Result<const Node*> JsonPage::Parse(std::string body, std::string_view service) {
  Parser& state = *parser_;
  state.body = std::move(body);
  state.body.reserve(state.body.size() + simdjson::SIMDJSON_PADDING);
  state.nodes.clear();
  try {
    ondemand::document document =
        state.parser.iterate(state.body.data(), state.body.size(), state.body.capacity());
    state.AddValue(document.get_value().value(), 0);
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
  } catch (const simdjson::simdjson_error& error) {
    return MakeBadReplyError(service, Format("responded with malformed JSON ({})", error.what()));
  }
  return &state.nodes.front();
}

}  // namespace penstock::http_client
