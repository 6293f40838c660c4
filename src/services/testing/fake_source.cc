#include "services/testing/fake_source.h"

#include "base/files.h"
#include "connector_api/storage.h"
#include "sql/dialect.h"

namespace penstock {
namespace {

constexpr sql::ErrorPattern kErrorPatterns[] = {
    {sql::ErrorPattern::Kind::kTable, "no such table: ", ""},
    {sql::ErrorPattern::Kind::kColumn, "no such column: ", ""},
};
constexpr sql::Dialect kDialect{.name = "SQL", .error_patterns = kErrorPatterns};

class FakeDatabaseSession final : public DatabaseSession {
 public:
  Result<ConnectionTestResult> TestConnection(const Context& /*context*/) override { return {}; }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& /*context*/) override {
    FakeSource& source = GetFakeSource();
    source.executed_queries.push_back(request.text);
    if (source.query_error) return std::unexpected(*source.query_error);
    Batch batch = source.make_rows();
    TRY(sink.Write(batch));
    return QueryOutcome();
  }

  Result<std::vector<std::string>> ListDatabases(const Context& /*context*/) override { return {}; }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& /*context*/) override {
    FakeSource& source = GetFakeSource();
    ++source.schema_read_count;
    if (source.schema_error) return std::unexpected(*source.schema_error);
    std::vector<TableInfo> tables = source.tables;
    std::erase_if(tables, [&](const TableInfo& table) {
      return !filter.table.empty() && table.name != filter.table;
    });
    return tables;
  }
};

class FakeStorageSession final : public StorageSession {
 public:
  Result<ConnectionTestResult> TestConnection(const Context& /*context*/) override { return {}; }

  Result<> ListDirectory(const std::string& /*directory*/,
                         const std::function<bool(RemoteEntry)>& visit,
                         const Context& context) override {
    for (const auto& [name, contents] : GetFakeSource().files) {
      if (!visit(TRY(Stat(name, context)))) break;
    }
    return {};
  }

  Result<RemoteEntry> Stat(const std::string& path, const Context& /*context*/) override {
    const auto& files = GetFakeSource().files;
    if (!files.contains(path)) return MakeError(code::kFileNotFound, path + " does not exist.");
    return RemoteEntry{.name = path, .path = path, .size = files.at(path).size()};
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> /*max_bytes*/,
                    const Context& /*context*/) override {
    return WriteAll(fd, GetFakeSource().files.at(file.path));
  }

  Result<RemoteEntry> Upload(int /*fd*/, uint64_t /*size*/, const std::string& /*path*/,
                             const ReplacePolicy& /*replace_policy*/,
                             std::vector<std::string>& /*warnings*/,
                             const Context& /*context*/) override {
    return MakeError(code::kCapabilityDenied, "The fake storage is read-only.");
  }
};

class FakeCloudSession final : public CloudSession {
 public:
  Result<CloudIdentity> GetIdentity(const Context& /*context*/) override {
    return CloudIdentity{.account = "1234", .principal = "reader", .details = {{"region", "eu"}}};
  }

  Result<std::vector<std::string>> ListResources(
      const std::function<Result<>(const CloudResource&)>& visit,
      const Context& /*context*/) override {
    for (const CloudResource& resource : GetFakeSource().resources) TRY(visit(resource));
    return GetFakeSource().inventory_gaps;
  }
};

template <class FakeSession>
Result<std::unique_ptr<FakeSession>> OpenFakeSession(const ConnectionConfig& /*config*/,
                                                     const Context& /*context*/) {
  return std::make_unique<FakeSession>();
}

ConnectorSpec MakeSpec(std::string type, SessionOpener open) {
  return {.type = std::move(type),
          .settings = {{.name = "max_concurrency", .default_value = "1"}},
          .dialect = open.category() == Category::kDatabase ? &kDialect : nullptr,
          .open = std::move(open)};
}

}  // namespace

FakeSource& GetFakeSource() {
  static FakeSource source;
  return source;
}

Result<const ConnectorSpec*> FindFakeConnector(std::string_view type) {
  static const std::array kSpecs = {MakeSpec("database", OpenFakeSession<FakeDatabaseSession>),
                                    MakeSpec("storage", OpenFakeSession<FakeStorageSession>),
                                    MakeSpec("cloud", OpenFakeSession<FakeCloudSession>)};
  for (const ConnectorSpec& spec : kSpecs) {
    if (spec.type == type) return &spec;
  }
  return MakeError(code::kInternal, "There is no fake connector of the type " + std::string(type));
}

Batch MakeTextBatch(const std::vector<std::string>& column_names,
                    const std::vector<std::vector<std::string>>& rows) {
  Batch batch;
  for (size_t i = 0; i < column_names.size(); ++i) {
    batch.fields.push_back({column_names[i], Column({TypeId::kText})});
    for (const auto& row : rows) batch.fields.back().column.AppendBytes(row.at(i));
  }
  return batch;
}

Batch MakeIdBatch(int64_t row_count) {
  Batch batch;
  batch.fields.push_back({"id", Column({TypeId::kInt64})});
  for (int64_t id = 1; id <= row_count; ++id) batch.fields[0].column.Append(id);
  return batch;
}

}  // namespace penstock
