#include "connectors/sqlite/database.h"

#include <gtest/gtest.h>

#include "base/random.h"

// These tests bypass the first layer of the guard, to verify that the second is sufficient alone.
namespace penstock::connectors::sqlite {
namespace {

class SqliteDatabase : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(directory);
    Handle<sqlite3, sqlite3_close> writer;
    sqlite3_open(path.c_str(), std::out_ptr(writer));
    ASSERT_EQ(sqlite3_exec(writer.get(),
                           "CREATE TABLE item(qty); INSERT INTO item VALUES (5);"
                           "CREATE TABLE tree_node(id); INSERT INTO tree_node VALUES (1);"
                           "CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);"
                           "CREATE VIRTUAL TABLE notes USING fts5(body);"
                           "CREATE VIEW old AS SELECT \"word\" FROM item",
                           nullptr, nullptr, nullptr),
              SQLITE_OK);
    database = Database::Open(path).value();
  }
  void TearDown() override { fs::remove_all(directory); }

  std::string GetFirstValueOrErrorCode(const std::string& text) const {
    const auto statement = database->Prepare(text);
    if (!statement) return statement.error().code;
    if (const auto step_result = database->Step(statement->get()); !step_result)
      return step_result.error().code;
    return reinterpret_cast<const char*>(sqlite3_column_text(statement->get(), 0));
  }

  const fs::path directory = fs::temp_directory_path() / ("penstock-" + GenerateRandomHex(8));
  const fs::path path = directory / "a b?.db";
  std::unique_ptr<Database> database;
};

TEST_F(SqliteDatabase, RejectsEveryWrite) {
  const std::string original_bytes = *ReadFile(path);
  const std::string other_path = (directory / "other.db").string();
  for (const std::string& text : std::vector<std::string>{
           "WITH z AS (SELECT 2) UPDATE item SET qty = 0", "DELETE FROM item RETURNING qty",
           "DELETE FROM tree_node RETURNING id", "SELECT 1; DROP TABLE item",
           "CREATE TEMP TABLE t(a)", "PRAGMA application_id(77)", "PRAGMA query_only = 0",
           "PRAGMA journal_mode = wal", "PRAGMA wal_checkpoint", "PRAGMA optimize", "BEGIN",
           "ANALYZE", "REINDEX", "VACUUM", "SELECT load_extension('x')",
           "ATTACH '" + other_path + "' AS o", "VACUUM INTO '" + other_path + "'"}) {
    EXPECT_EQ(GetFirstValueOrErrorCode(text), code::kReadOnlyViolation) << text;
  }
  EXPECT_EQ(*ReadFile(path), original_bytes);
  EXPECT_FALSE(fs::exists(other_path));
}

TEST_F(SqliteDatabase, ReadsVirtualTablesAndPragmas) {
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT count(*) FROM boxes"), "0");
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT count(*) FROM notes('x')"), "0");
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT value FROM json_each('[4]')"), "4");
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT name FROM pragma_table_info('item')"), "qty");
  EXPECT_EQ(GetFirstValueOrErrorCode("/* which? */ PRAGMA journal_mode"), "delete");
}

TEST_F(SqliteDatabase, ParsesDoubleQuotedStringsOnlyInViews) {
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT \"qyt\" FROM item"), code::kQueryFailed);
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT * FROM old"), "word");
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT \"qyt\" FROM old, item"), code::kQueryFailed);
  EXPECT_EQ(GetFirstValueOrErrorCode("SELECT \"qty\" FROM old, item"), "5");
}

}  // namespace
}  // namespace penstock::connectors::sqlite
