#include "connectors/redis/query.h"

#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "connectors/redis/allowlist.h"
#include "connectors/redis/scan.h"
#include "connectors/redis/stream.h"

namespace penstock::connectors::redis {
namespace {

// Appends a flat sequence of values to the columns in row-major order.
class RowWriter {
 public:
  RowWriter(const CommandSpec& spec, uint64_t row_limit, BatchSink& sink)
      : row_limit_(row_limit), sink_(sink) {
    for (const std::string& name : spec.columns) {
      batch_.fields.push_back({name, Column({GetColumnType(spec, name)})});
    }
  }

  uint64_t row_count() const { return row_count_; }
  bool IsAtRowStart() const { return next_column_ == 0; }

  // Returns false once `row_limit_` is reached.
  Result<bool> Add(Value value) {
    if (row_count_ == row_limit_) return false;
    Append(batch_.fields[next_column_], value);
    if (++next_column_ < batch_.fields.size()) return true;
    next_column_ = 0;
    if (batch_.row_count() >= Batch::kTargetRows || batch_.GetByteSize() >= Batch::kTargetBytes) {
      TRY(sink_.Write(batch_));
    }
    return ++row_count_ < row_limit_;
  }

  Result<std::vector<std::string>> Finish() {
    if (next_column_ != 0) {
      return MakeError(code::kQueryFailed,
                       Format("The server's reply ends within a row, after {} of {} values.",
                              next_column_, batch_.fields.size()));
    }
    TRY(sink_.Write(batch_));
    if (encoded_count_ == 0) return {};
    return std::vector{Format(
        "{} values are binary, and are written as \\x and their bytes in hex. To specify such "
        "a key, pass {{\"$bytes\": \"<hex>\"}}.",
        encoded_count_)};
  }

 private:
  void Append(Field& field, Value value) {
    const TypeId type = field.column.type().id;
    if (!value) return field.column.AppendNull();
    // A score is a double on the server, which older releases print with 17 digits.
    if (const auto score = type == TypeId::kDouble ? ParseNumber<double>(*value) : std::nullopt) {
      return field.column.Append(*score);
    }
    if (type == TypeId::kBoolean) return field.column.Append(*value != "0");
    if (type != TypeId::kText) return AppendParsedOrWiden(field, *value);
    // Binary values are hex-encoded, because a BLOB column would make the text values unreadable.
    // Text that resembles the encoding is encoded too, which keeps the encoding reversible.
    if (IsUtf8(*value) && !(value->starts_with("\\x") && DecodeHex(value->substr(2)))) {
      return field.column.AppendBytes(*value);
    }
    field.column.AppendBytes("\\x" + EncodeHex(*value));
    ++encoded_count_;
  }

  uint64_t row_limit_;
  BatchSink& sink_;
  Batch batch_;
  size_t next_column_ = 0;
  uint64_t row_count_ = 0;
  uint64_t encoded_count_ = 0;
};

// Adds `value`. At the start of a row, first adds the leading cells that `spec.layout` defines.
Result<bool> AddValue(RowWriter& writer, const CommandSpec& spec, const Command& command,
                      Value value) {
  using enum Layout;
  const bool per_argument = spec.layout == kPerArgument || spec.layout == kKeyedPerArgument;
  if (writer.IsAtRowStart()) {
    const size_t argument = spec.first_argument + writer.row_count();
    if (per_argument && argument >= command.size()) return false;
    if (spec.layout == kKeyed || spec.layout == kKeyedPerArgument) TRY(writer.Add(command[1]));
    if (per_argument) TRY(writer.Add(command[argument]));
    if (spec.layout == kIndexed) TRY(writer.Add(std::to_string(writer.row_count())));
  }
  bool should_continue = TRY(writer.Add(value));
  // A single nil represents all the values of a missing member, as in GEOPOS.
  while (should_continue && !value && !writer.IsAtRowStart())
    should_continue = TRY(writer.Add(value));
  return should_continue;
}

// Reads HGETALL, HKEYS, HVALS and SMEMBERS by a scan, since the server would build their whole
// reply in one blocking step.
Result<> ScanCollection(Client& client, const Command& command, const Visitor& visitor,
                        const Context& context) {
  if (command[0] == "SMEMBERS")
    return RunScan(client, {"SSCAN", command[1], "0"}, 1, visitor, context);
  bool is_field = false;
  const Visitor filter_value = [&](Value value) -> Result<bool> {
    is_field = !is_field;
    return command[0] == (is_field ? "HVALS" : "HKEYS") ? true : visitor(value);
  };
  return RunScan(client, {"HSCAN", command[1], "0"}, 2, filter_value, context);
}

// Writes a row for each value of an XINFO reply. A nested value, such as a stream entry, produces a
// row for each element.
Result<> ReadProperties(Client& client, const Command& command, RowWriter& writer,
                        const Context& context) {
  const size_t depth = EqualsIgnoringCase(command[1], "STREAM") ? 1 : 2;
  std::string name;
  TRY(client.Send({&command, 1}, context));
  return client.Receive(
      [&](Value value) -> Result<bool> {
        const std::vector<int> path = client.GetValuePath();
        if (path.size() == depth && path.back() % 2 == 0) {
          name = value.value_or("");
          return true;
        }
        TRY(writer.Add(std::to_string(depth == 2 && !path.empty() ? path.front() : 0)));
        TRY(writer.Add(name));
        return writer.Add(value);
      },
      context);
}

}  // namespace

std::vector<std::array<std::string_view, 3>> ParseInfo(std::string_view info) {
  std::vector<std::array<std::string_view, 3>> entries;
  std::string_view section;
  for (const auto raw_line : std::views::split(info, '\n')) {
    const std::string_view line = TrimWhitespace(std::string_view(raw_line));
    if (line.starts_with('#')) {
      section = TrimWhitespace(line.substr(1));
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      entries.push_back({section, line.substr(0, colon), line.substr(colon + 1)});
    }
  }
  return entries;
}

Result<std::vector<std::string>> RunCommand(Client& client, const Command& command,
                                            std::optional<uint64_t> row_limit, BatchSink& sink,
                                            const Context& context) {
  const CommandSpec spec = TRY(FindCommandSpec(command));
  RowWriter writer(spec, row_limit.value_or(UINT64_MAX), sink);
  const Visitor visitor = [&](Value value) { return AddValue(writer, spec, command, value); };
  const size_t cursor_index = GetCursorIndex(command);
  if (cursor_index != 0) {
    TRY(RunScan(client, command, spec.columns.size(), visitor, context));
  } else if (spec.layout == Layout::kScan) {
    TRY(ScanCollection(client, command, visitor, context));
  } else if (spec.layout == Layout::kStream) {
    TRY(ReadStreamRange(client, command, visitor, context));
  } else if (spec.layout == Layout::kProperties) {
    TRY(ReadProperties(client, command, writer, context));
  } else if (spec.layout == Layout::kInfo) {
    const std::string info = TRY(client.SendRequest(command, context));
    for (const auto& entry : ParseInfo(info)) {
      for (const std::string_view value : entry) TRY(writer.Add(value));
    }
  } else {
    TRY(client.Send({&command, 1}, context));
    TRY(client.Receive(visitor, context));
  }
  auto warnings = TRY(writer.Finish());
  if (cursor_index != 0 && command[cursor_index] != "0") {
    warnings.emplace_back("The scan is incomplete, since it did not begin at cursor 0.");
  }
  return warnings;
}

}  // namespace penstock::connectors::redis
