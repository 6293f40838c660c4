#include "services/query/query_loader.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "crypto/digest.h"
#include "services/lineage/file_stamp.h"
#include "services/lineage/query_file.h"
#include "services/query/yaml.h"
#include "sql/parameters.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr size_t kMaxInputBytes = 16 << 20;
constexpr size_t kMaxNamedParameters = 10'000;

// The parser keeps some numbers as raw JSON, which nlohmann/json reports as "binary".
std::string_view GetTypeName(const Json& value) {
  return IsRawJson(value) ? "number" : value.type_name();
}

// If `parsed` is an error, prefixes its message with `input_name`.
Result<Json> AddErrorContext(std::string_view input_name, Result<Json> parsed) {
  if (!parsed) {
    parsed.error().message = Format("{}: {}", input_name, parsed.error().message);
    parsed.error().next_actions = {Format("Correct {} and run it again.", input_name)};
  }
  return parsed;
}

std::unexpected<Error> MakeMissingFileError(const ConfinedDirectory& workspace,
                                            const fs::path& path, const std::string& connection) {
  const fs::path connection_directory = GetConnectionDirectory(connection);
  for (const fs::path& candidate :
       {connection_directory / path, connection_directory / "queries" / path.filename()}) {
    if (!workspace.GetStatus(candidate)) continue;
    return MakeError(
        code::kFileNotFound,
        Format("{} does not exist, but {} does. Paths are relative to the workspace root.",
               path.string(), candidate.string()),
        {Format("connection query {} --file {}", QuoteShellArgument(connection),
                QuoteShellArgument(candidate.native()))});
  }
  return MakeError(
      code::kFileNotFound,
      Format("{} does not exist. Paths are relative to the workspace root.", path.string()),
      {Format("Write the query to a file in {}/queries/ first.", connection_directory.string())});
}

Result<> SetOperation(LoadedQuery& query, Json operation, std::string_view input_name) {
  const Json& sql = GetMember(operation, "sql");
  const Json& params = GetMember(operation, "params");
  const auto make_type_error = [&](std::string_view requirement, const Json& value) {
    return MakeError(
        code::kInvalidInput,
        Format("{}: {}, but its type is {}.", input_name, requirement, GetTypeName(value)),
        {Format("See {}/SYNTAX.md.",
                GetConnectionDirectory(query.provenance.connection).string())});
  };
  if (!operation.is_object()) return make_type_error("the query must be one object", operation);
  if (!sql.is_null() && !sql.is_string()) return make_type_error("`sql` must be a string", sql);
  if (!params.is_null() && !params.is_structured()) {
    return make_type_error("`params` must be an object or an array", params);
  }
  query.request.text = GetString(operation, "sql");
  query.request.params = params;
  query.request.operation = std::move(operation);
  return {};
}

Result<> LoadFile(LoadedQuery& query, const Workspace& workspace, const std::string& input_path,
                  const Context& context) {
  ResultProvenance& provenance = query.provenance;
  const fs::path path = TRY(MakeWorkspaceRelative(workspace, input_path));
  if (!IsQueryFile(path)) {
    return MakeError(
        code::kInvalidInput,
        Format("A query file must end in .sql, .json, .yaml or .yml, and {} does not.",
               TruncateUtf8(input_path, 200)),
        {"Inline SQL is not supported: write the query to a file, and pass its path."});
  }
  const ConfinedDirectory directory = TRY(OpenWorkspace(workspace));
  auto text = ReadQueryFile(directory, path);
  if (!text && text.error().code == code::kFileNotFound) {
    return MakeMissingFileError(directory, path, provenance.connection);
  }
  provenance.text = TRY(std::move(text));
  provenance.query_file = path;
  provenance.stem = path.stem();
  provenance.arguments["file"] = provenance.query_file;
  const std::string extension = ToLower(path.extension().native());
  if (extension == ".sql") {
    query.request.text = provenance.text;
    return {};
  }
  auto parsed = extension == ".json" ? ParseJson(provenance.text, LongNumberMode::kKeepRaw)
                                     : ParseYaml(provenance.text, context);
  return SetOperation(query, TRY(AddErrorContext(provenance.query_file, std::move(parsed))),
                      provenance.query_file);
}

Result<> LoadInlineOperation(LoadedQuery& query, const std::string& text) {
  Json operation = TRY(AddErrorContext("--op-json", ParseJson(text, LongNumberMode::kKeepRaw)));
  if (operation.contains("sql")) {
    return MakeError(code::kUsage, "--op-json takes a provider operation, never SQL.",
                     {"Write the SQL to a .sql file, and run it with --file."});
  }
  ResultProvenance& provenance = query.provenance;
  provenance.text = SerializeJson(operation);
  provenance.stem = "op_" + EncodeHex(ComputeSha256(provenance.text)).substr(0, 8);
  provenance.arguments["op_json"] = provenance.text;
  return SetOperation(query, std::move(operation), "--op-json");
}

Result<> CheckParameterCount(const Json& params) {
  if (!params.is_object() || params.size() <= kMaxNamedParameters) return {};
  return MakeError(code::kLimitExceeded,
                   Format("The query has {} named parameters; the limit is {}.", params.size(),
                          kMaxNamedParameters),
                   {"Pass many values as one list, for IN ({{ ids }})."});
}

// Merges the call's parameters into those of the query file. The call's values take precedence.
Result<> LoadParameters(LoadedQuery& query, const api::QueryRequest& request) {
  Json input_params =
      request.params_json
          ? TRY(AddErrorContext("--params-json",
                                ParseJson(*request.params_json, LongNumberMode::kKeepRaw)))
          : request.params;
  if (!input_params.is_null() && !input_params.is_structured()) {
    return MakeError(
        code::kInvalidInput,
        Format("`params` must be a JSON object or array, but its type is {}.",
               GetTypeName(input_params)),
        {R"(Use {"name": 1} for {{ name }}, or [1] for the engine's own $1, ?1 or ?.)"});
  }
  TRY(CheckParameterCount(query.request.params));
  TRY(CheckParameterCount(input_params));
  if (input_params.empty()) return {};

  // The members are sorted so that their order does not affect the relation name.
  std::vector<std::string> members;
  for (const auto& [key, value] : input_params.items())
    members.push_back(SerializeJson(key) + SerializeJson(value));
  std::ranges::sort(members);
  query.provenance.parameters = (input_params.is_array() ? "[" : "{") + JoinStrings(members, ",");
  query.provenance.arguments["params"] = input_params;

  Json& params = query.request.params;
  if (params.is_object() && input_params.is_object()) {
    params.update(input_params);
  } else {
    params = std::move(input_params);
  }
  return {};
}

Result<std::string> ReadInputFile(ResultProvenance& provenance, const Workspace& workspace,
                                  const std::string& input_path) {
  const fs::path path = TRY(MakeWorkspaceRelative(workspace, input_path));
  const ConfinedDirectory directory = TRY(OpenWorkspace(workspace));
  provenance.lineage.inputs.push_back({"file", path, ComputeFileStamp(directory, path)});
  provenance.arguments["input_file"] = path.native();
  provenance.parameters += "@" + path.native();
  return directory.ReadContents(path, kMaxInputBytes);
}

Result<std::string> DecodeInlineInput(ResultProvenance& provenance, const std::string& text,
                                      bool is_hex) {
  std::optional<std::string> bytes = is_hex ? DecodeHex(text) : text;
  if (!bytes) return MakeError(code::kLimitExceeded, "`input_hex` is not valid hexadecimal.");
  if (bytes->size() > kMaxInputBytes) {
    return MakeError(code::kLimitExceeded, Format("--input-data is {} bytes; the limit is {}.",
                                                  bytes->size(), FormatByteSize(kMaxInputBytes)));
  }
  provenance.arguments[is_hex ? "input_hex" : "input_data"] = text;
  provenance.parameters += "=" + ComputeSha256(*bytes);
  return *std::move(bytes);
}

// Sets the named parameter `input_data`, if `request` has a value for it.
Result<> LoadInputData(LoadedQuery& query, const Workspace& workspace,
                       const api::QueryRequest& request) {
  std::string bytes;
  if (request.input_file) {
    bytes = TRY(ReadInputFile(query.provenance, workspace, *request.input_file));
  } else if (request.input_hex) {
    bytes = TRY(DecodeInlineInput(query.provenance, *request.input_hex, /*is_hex=*/true));
  } else if (request.input_data) {
    bytes = TRY(DecodeInlineInput(query.provenance, *request.input_data, /*is_hex=*/false));
  } else {
    return {};
  }
  if (query.request.params.is_array()) {
    return MakeError(code::kUsage,
                     "--input-data is a named parameter, so it cannot be combined with an array.",
                     {"Pass the other parameters as an object, for {{ name }} placeholders."});
  }
  const bool is_text = IsUtf8(bytes) && !bytes.contains('\0');
  query.request.params["input_data"] =
      is_text ? Json(std::move(bytes)) : sql::MakeBytesParameter(bytes);
  return {};
}

}  // namespace

Result<LoadedQuery> LoadQuery(const Workspace& workspace, const std::string& connection_name,
                              const api::QueryRequest& request, const Context& context) {
  if (request.file.has_value() == request.op_json.has_value()) {
    return MakeError(code::kUsage, "Specify either --file or --op-json.",
                     {Format("connection query {} --file {}/queries/NAME.sql",
                             QuoteShellArgument(connection_name),
                             GetConnectionDirectory(connection_name).string())});
  }
  LoadedQuery query{.provenance = {.connection = connection_name}};
  if (request.file) {
    TRY(LoadFile(query, workspace, *request.file, context));
  } else {
    TRY(LoadInlineOperation(query, *request.op_json));
  }
  TRY(LoadParameters(query, request));
  TRY(LoadInputData(query, workspace, request));
  return query;
}

}  // namespace penstock
