#include "access/authorized_connection.h"

#include <gtest/gtest.h>

#include "access/active_call.h"
#include "catalog/catalog_test_support.h"
#include "catalog/tokens.h"
#include "secrets/secret_store.h"

namespace penstock {
namespace {

constexpr std::string_view kPassword = "correct horse battery";

// The state of the source that `FakeDatabaseSession` connects to.
struct FakeSource {
  int login_count = 0;
  bool rejects_login = false;
  std::function<Result<QueryOutcome>()> on_query = [] { return QueryOutcome(); };
};
FakeSource source;

class FakeDatabaseSession final : public DatabaseSession {
 public:
  static Result<std::unique_ptr<FakeDatabaseSession>> Open(const ConnectionConfig& config,
                                                           const Context& /*context*/) {
    ++source.login_count;
    if (source.rejects_login)
      return MakeError(code::kAuthFailed, "Rejected " + config.GetSecret("password"));
    return std::make_unique<FakeDatabaseSession>();
  }

  Result<ConnectionTestResult> TestConnection(const Context& /*context*/) override {
    return ConnectionTestResult();
  }
  Result<QueryOutcome> Query(const QueryRequest& /*request*/, BatchSink& /*sink*/,
                             const Context& /*context*/) override {
    return source.on_query();
  }
  Result<std::vector<std::string>> ListDatabases(const Context& /*context*/) override { return {}; }
  Result<std::vector<TableInfo>> ListTables(const TableFilter& /*filter*/,
                                            const Context& /*context*/) override {
    return {};
  }
};

class DiscardingSink final : public BatchSink {
 public:
  Result<> Write(Batch& /*batch*/) override { return {}; }
};

class AuthorizedConnectionTest : public CatalogFixture {
 protected:
  AuthorizedConnectionTest() { source = {}; }

  Result<AuthorizedConnection> AuthorizeConnection(Permission permission = Permission::kQuery) {
    return AuthorizedConnection::Authorize(call_, audit_details_, connection_, spec_, permission);
  }

  Result<QueryOutcome> RunQuery() {
    const QueryRequest request{.text = "SELECT 1"};
    SetAuditedQuery(audit_details_, request);
    return TRY(AuthorizeConnection()).ExecuteQuery(request, sink_, call_.context());
  }

  std::vector<AuditRecord> ListAuditRecords() {
    return control_.audit_log().FindRecords({}).value().records;
  }
  void SaveChanges() { SaveConnection(catalog_, connection_).value(); }

  DiskReserve reserve_{data_directory_.root / "reserve", data_directory_.GetCatalogPath()};
  SecretStore secrets_{data_directory_, catalog_};
  AccessControl control_{catalog_, secrets_, reserve_, nullptr};
  const ConnectorSpec spec_{.type = "fake",
                            .settings = {{.name = "password", .kind = SettingKind::kSecret},
                                         {.name = "max_concurrency", .default_value = "1"}},
                            .open = FakeDatabaseSession::Open};
  const Workspace workspace_ = AddWorkspace("main", "alice");
  Connection connection_ = AddConnection(
      {.name = "shop",
       .credentials = {{"password",
                        secrets_.AddSecret(kFileStore, "", std::string(kPassword)).value()}},
       .grants = {"sample"},
       .owner = "alice"},
      &workspace_);
  AuditDetails audit_details_{.connection = "shop"};
  Principal agent_ = IdentifyAgent(catalog_, "main", "cli", false).value();
  ActiveCall call_{control_, agent_, "query", {}};
  DiscardingSink sink_;
};

TEST_F(AuthorizedConnectionTest, ReauthorizesBeforeEachUse) {
  const AuthorizedConnection authorized_connection = AuthorizeConnection().value();
  ASSERT_TRUE(authorized_connection.TestConnection({}));
  connection_.environment = "production";
  SaveChanges();
  EXPECT_EQ(GetOutcome(authorized_connection.TestConnection({})), code::kBlockedProduction);
  EXPECT_EQ(source.login_count, 1);
}

TEST_F(AuthorizedConnectionTest, BlocksProductionBeforeResolvingSecrets) {
  connection_.credentials["password"].reference = "missing";
  ASSERT_EQ(GetOutcome(AuthorizeConnection()), code::kCredentialMissing);
  connection_.environment = "production";
  EXPECT_EQ(GetOutcome(AuthorizeConnection()), code::kBlockedProduction);
}

TEST_F(AuthorizedConnectionTest, RequiresGrantOfEachMethod) {
  EXPECT_EQ(GetOutcome(AuthorizeConnection().value().ListDatabases({})), code::kCapabilityDenied);
  EXPECT_EQ(source.login_count, 0);
}

TEST_F(AuthorizedConnectionTest, RejectsMethodOfAnotherCategory) {
  EXPECT_EQ(GetOutcome(AuthorizeConnection().value().GetIdentity({})), code::kCapabilityDenied);
}

TEST_F(AuthorizedConnectionTest, CommitsAuditRecordBeforeQuery) {
  std::vector<AuditRecord> records;
  source.on_query = [&] {
    records = ListAuditRecords();
    return QueryOutcome();
  };
  ASSERT_TRUE(RunQuery());
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].outcome, "running");
  EXPECT_EQ(records[0].statement, "SELECT 1");
  EXPECT_EQ(records[0].connection_id, connection_.id);
}

TEST_F(AuthorizedConnectionTest, DoesNotLogInWithoutAuditRecord) {
  catalog_
      .Execute("CREATE TRIGGER fail BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'full'); END")
      .value();
  EXPECT_EQ(GetOutcome(RunQuery()), code::kIoFailed);
  EXPECT_EQ(source.login_count, 0);
}

TEST_F(AuthorizedConnectionTest, DoesNotRunUnauditedStatement) {
  EXPECT_EQ(GetOutcome(AuthorizeConnection().value().ExecuteQuery({.text = "SELECT 1"}, sink_, {})),
            code::kInternal);
  EXPECT_EQ(source.login_count, 0);
}

TEST_F(AuthorizedConnectionTest, AuditsEachUseOfSecondaryConnection) {
  audit_details_.connection = "";
  ASSERT_TRUE(RunQuery());
  ASSERT_TRUE(RunQuery());
  const auto records = ListAuditRecords();
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[0].connection, "shop");
  EXPECT_EQ(records[0].outcome, "ok");
}

TEST_F(AuthorizedConnectionTest, RetriesFailedAuditCompletion) {
  ASSERT_TRUE(RunQuery());
  catalog_
      .Execute("CREATE TRIGGER fail BEFORE UPDATE ON audit BEGIN SELECT raise(FAIL, 'full'); END")
      .value();
  call_.CompleteAudit(audit_details_, nullptr);
  EXPECT_EQ(ListAuditRecords().at(0).outcome, "running");
  catalog_.Execute("DROP TRIGGER fail").value();
  EXPECT_EQ(ListAuditRecords().at(0).outcome, "ok");
}

TEST_F(AuthorizedConnectionTest, ReusesSessionAndReconnectsAfterRetryableError) {
  ASSERT_TRUE(RunQuery());
  ASSERT_TRUE(RunQuery());
  EXPECT_EQ(source.login_count, 1);
  source.on_query = []() -> Result<QueryOutcome> {
    if (source.login_count > 1) return QueryOutcome();
    return std::unexpected(Error{.code = std::string(code::kIoFailed), .retryable = true});
  };
  EXPECT_TRUE(RunQuery());
  EXPECT_EQ(source.login_count, 2);
}

TEST_F(AuthorizedConnectionTest, RedactsSecretFromLoginError) {
  source.rejects_login = true;
  EXPECT_EQ(RunQuery().error().message, "Rejected [secret]");
}

TEST_F(AuthorizedConnectionTest, RedactsOldAndNewSecretFromQueryError) {
  source.on_query = [&]() -> Result<QueryOutcome> {
    const std::string new_password = "a rotated refresh token";
    secrets_.ReplaceSecret(connection_.credentials["password"], "", new_password).value();
    return MakeError(code::kQueryFailed, std::string(kPassword) + ", " + new_password);
  };
  EXPECT_EQ(RunQuery().error().message, "[secret], [secret]");
}

TEST_F(AuthorizedConnectionTest, CancelsCallAndClosesSessionOnRevocation) {
  ASSERT_TRUE(RunQuery());
  control_.ApplyRevocations();
  ASSERT_TRUE(call_.context().CheckActive());
  ASSERT_EQ(control_.GetSessionCounts().idle_count, 1);
  connection_.enabled = false;
  SaveChanges();
  control_.ApplyRevocations();
  const Result<> status = call_.context().CheckActive();
  ASSERT_EQ(GetOutcome(status), code::kCancelled);
  EXPECT_TRUE(call_.AddRevocationReason(status.error()).message.contains("shop is disabled"));
  EXPECT_EQ(control_.GetSessionCounts().idle_count, 0);
}

TEST_F(AuthorizedConnectionTest, CancelsCallWhoseTokenExpires) {
  agent_.token_id = "tok_1";
  const Token token{.id = "tok_1",
                    .user = "alice",
                    .created_by = "alice",
                    .workspace_id = workspace_.id,
                    .expires_at = GetUnixMillis() + 200};
  AddToken(catalog_, token, "hash").value();
  ActiveCall call(control_, agent_, "shell", {});
  const Error error =
      call.AddRevocationReason(Sleep(std::chrono::minutes(1), call.context()).error());
  EXPECT_TRUE(error.message.contains("tok_1 was revoked or has expired")) << error.message;
}

}  // namespace
}  // namespace penstock
