#include "dispatch/dispatcher.h"

#include "access/access_control.h"
#include "api/files/write_file.h"
#include "api/jobs/jobs_sync.h"
#include "catalog/catalog_test_support.h"
#include "secrets/secret_store.h"

namespace penstock {
namespace {

struct CallCounter {
  int call_count = 0;
};

Result<api::WriteFileResponse> HandleFakeWrite(RequestContext& /*call*/,
                                               const api::WriteFileRequest& request,
                                               CallCounter& counter) {
  ++counter.call_count;
  if (request.content == "throw") throw std::runtime_error("expected by the test");
  return api::WriteFileResponse{.path = request.path, .bytes = request.content.size()};
}

Result<api::MessageResponse> HandleFakeSync(RequestContext& /*call*/,
                                            const api::EmptyRequest& /*request*/) {
  return api::MessageResponse{"Done."};
}

class DispatcherTest : public CatalogFixture {
 protected:
  DispatcherTest() {
    dispatcher_.RegisterHandler(api::kWriteFile, HandleFakeWrite, dependencies_);
    dispatcher_.RegisterHandler(api::kJobsSync, HandleFakeSync, dependencies_);
  }

  Json WriteFileAsAgent(const Json& arguments) {
    return dispatcher_.ExecuteOperation(agent_, "write_file", arguments, {});
  }

  std::string GetErrorCode(const Principal& caller, std::string_view operation) {
    return GetString(dispatcher_.ExecuteOperation(caller, operation, nullptr, {}), "error");
  }

  AuditRecord GetLastAuditRecord() {
    return access_control_.audit_log().FindRecords({}).value().records.at(0);
  }

  DiskReserve reserve_{data_directory_.root / "reserve", data_directory_.GetCatalogPath()};
  SecretStore secrets_{data_directory_, catalog_};
  AccessControl access_control_{catalog_, secrets_, reserve_, nullptr};
  Principal agent_ =
      IdentifyAgent(catalog_, AddWorkspace("main", "alice").id, "cli", false).value();
  Dependencies dependencies_;
  CallCounter& counter_ = dependencies_.Create<CallCounter>();
  Dispatcher dispatcher_{access_control_, [] {}};
};

TEST_F(DispatcherTest, BindsDependenciesAndEncodesTheResponse) {
  EXPECT_EQ(SerializeJson(WriteFileAsAgent({{"path", "a.txt"}, {"content", "abc"}})),
            R"({"success":true,"operation":"write_file","path":"a.txt","bytes":3})");
  EXPECT_EQ(counter_.call_count, 1);
  EXPECT_EQ(GetLastAuditRecord().outcome, "ok");
}

TEST_F(DispatcherTest, AuditsAnInvalidRequestWithoutCallingTheHandler) {
  EXPECT_EQ(GetString(WriteFileAsAgent({{"path", "a.txt"}, {"content", 7}}), "error"),
            code::kUsage);
  EXPECT_EQ(counter_.call_count, 0);
  EXPECT_EQ(GetLastAuditRecord().detail, "a.txt");
  EXPECT_EQ(GetLastAuditRecord().outcome, code::kUsage);
}

TEST_F(DispatcherTest, ChecksTheRoleBeforeTheArguments) {
  const Principal admin{.transport = "cli", .user = GetUser("admin")};
  const Principal member{.transport = "cli", .user = GetUser("alice")};
  EXPECT_EQ(GetErrorCode(admin, "jobs.sync"), "");
  EXPECT_EQ(GetErrorCode(member, "jobs.sync"), code::kForbidden);
  EXPECT_EQ(GetErrorCode(agent_, "jobs.sync"), code::kForbidden);
  EXPECT_EQ(GetErrorCode(admin, "write_file"), code::kForbidden);
  EXPECT_EQ(GetErrorCode(admin, "no.such.operation"), code::kUsage);
}

TEST_F(DispatcherTest, RejectsAPasswordInANameArgument) {
  const Json url = "postgresql://reader:hunter2@localhost/shop";
  for (const Json& value : {url, Json::array({url})}) {
    const Json envelope =
        WriteFileAsAgent({{"path", "a.txt"}, {"content", ""}, {"workspaces", value}});
    EXPECT_EQ(GetString(envelope, "error"), code::kInvalidInput);
    EXPECT_FALSE(SerializeJson(envelope).contains("hunter2"));
  }
  EXPECT_EQ(counter_.call_count, 0);
}

TEST_F(DispatcherTest, TypedCallReturnsTheResponseOrTheError) {
  EXPECT_EQ(dispatcher_.CallOperation(agent_, api::kWriteFile, {"b.txt", "ab"}, {}).value().bytes,
            2);
  EXPECT_EQ(GetLastAuditRecord().detail, "b.txt");
  EXPECT_EQ(GetOutcome(dispatcher_.CallOperation(agent_, api::kWriteFile, {"b.txt", "throw"}, {})),
            code::kInternal);
}

TEST_F(DispatcherTest, WiringMistakesThrow) {
  EXPECT_THROW(dispatcher_.RegisterHandler(api::kJobsSync, HandleFakeSync, dependencies_),
               std::logic_error);
  Dispatcher dispatcher(access_control_, [] {});
  EXPECT_THROW(dispatcher.RegisterHandler(api::kWriteFile, HandleFakeWrite, Dependencies()),
               std::logic_error);
}

}  // namespace

}  // namespace penstock
