#include "driver_host/hosted_session.h"

#include <gtest/gtest.h>

#include "base/format.h"
#include "base/random.h"
#include "base/text.h"

// The workers in these tests are scripts that write fixed frames, to simulate a faulty driver.
namespace penstock::driver_host {
namespace {

std::string EncodeWord(uint64_t word) { return {reinterpret_cast<char*>(&word), sizeof word}; }

std::string EncodeFrame(uint64_t kind, std::string_view payload) {
  return (EncodeWord(kind) + EncodeWord(payload.size())).append(payload);
}

std::string EncodeSuccess(std::string_view result) {
  return EncodeFrame(0, Format(R"({{"success":true,"result":{}}})", result));
}

const std::string kTextField = EncodeFrame(1, R"([{"name":"v","type":{"id":21}}])");

std::string EncodeTextRow(std::string_view text) {
  return EncodeFrame(2, (EncodeWord(1) + '\0' + EncodeWord(text.size())).append(text));
}

struct DiscardingSink final : BatchSink {
  Result<> Write(Batch& batch) override {
    batch.Clear();
    return {};
  }
};

class HostedSession : public testing::Test {
 protected:
  void SetUp() override { fs::create_directory(directory); }
  void TearDown() override { fs::remove_all(directory); }

  // Starts a worker that opens successfully, and whose next reply is `frames`.
  DatabaseSession& StartWorker(const std::string& frames) {
    const fs::path script = directory / GenerateRandomHex(4);
    const std::string replies = script.native() + ".replies";
    EXPECT_TRUE(WritePrivateFile(replies, EncodeSuccess("null") + frames));
    EXPECT_TRUE(WritePrivateFile(script, Format("#!/bin/sh\n/bin/cat {} >&3\nexec /bin/cat <&3\n",
                                                QuoteShellArgument(replies))));
    fs::permissions(script, fs::perms::owner_all);
    session = OpenHostedSession({.program = script}, {}, [] { return true; }, context).value();
    return *session;
  }

  Result<QueryOutcome> RunQuery(const std::string& frames) {
    DiscardingSink sink;
    return StartWorker(frames).Query({.row_limit = 1}, sink, context);
  }

  const fs::path directory = fs::temp_directory_path() / ("penstock-" + GenerateRandomHex(8));
  const Context context = Context().WithTimeout(std::chrono::seconds(60));
  std::unique_ptr<DatabaseSession> session;
};

TEST_F(HostedSession, AcceptsAValidResult) {
  const auto outcome = RunQuery(kTextField + EncodeTextRow("é") + EncodeSuccess(R"(["note"])"));
  EXPECT_EQ(outcome.value().warnings, std::vector<std::string>{"note"});
  EXPECT_TRUE(session->IsReusable());
}

TEST_F(HostedSession, RejectsAnInvalidResultAndIsNotReused) {
  const std::string row = EncodeTextRow("a");
  const std::map<std::string, std::string> replies = {
      {"no batch", ""},
      {"rows before fields", row},
      {"no fields", EncodeFrame(1, "[]") + row},
      {"rows past the limit", kTextField + row + row},
      {"text that is not UTF-8", kTextField + EncodeTextRow("\xff")},
      {"another field count", kTextField + EncodeFrame(1, "[]")},
      {"an unknown type", EncodeFrame(1, R"([{"type":{"id":99}}])") + row},
      {"an unknown printer", EncodeFrame(1, R"([{"type":{"id":21},"printer":0}])") + row},
      {"a size past its slot", kTextField + EncodeFrame(3, EncodeWord(1 << 30))},
      {"a release of no slot", EncodeFrame(4, "")},
      {"an unknown frame", EncodeFrame(9, "")},
      {"a frame past the limit", EncodeWord(2) + EncodeWord(1 << 30)},
      {"a message that is not JSON", EncodeFrame(0, "{")},
      {"a file request with no provider", EncodeFrame(0, R"({"open":""})")},
      {"the broker's own error", EncodeFrame(0, R"({"success":false,"error":"disabled"})")},
      {"warnings that are not text", kTextField + row + EncodeSuccess("[1]")},
  };
  for (const auto& [description, frames] : replies) {
    EXPECT_EQ(RunQuery(frames + EncodeSuccess("[]")).error_or(Error()).code, kDriverFailed)
        << description;
    EXPECT_FALSE(session->IsReusable()) << description;
  }
}

TEST_F(HostedSession, RejectsAnInvalidSchema) {
  for (const char* tables :
       {"{}", "[[]]", R"([["s","t","table","7","",[]]])", R"([["s","t","table",7,"",[["c"]]]])"}) {
    EXPECT_EQ(StartWorker(EncodeSuccess(tables)).ListTables({}, context).error_or(Error()).code,
              kDriverFailed)
        << tables;
  }
}

TEST_F(HostedSession, IgnoresEnvelopeFieldsOfAnError) {
  const auto outcome = RunQuery(
      EncodeFrame(0, R"({"success":false,"error":"query_failed","message":"m","url":"x"})"));
  EXPECT_EQ(outcome.error().message, "m");
  EXPECT_EQ(outcome.error().details, "");
}

}  // namespace
}  // namespace penstock::driver_host
