#pragma once

#include <libpq-fe.h>

#include <string_view>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"

namespace penstock::connectors::pg {

// One result from the server: a description, some or all of a statement's rows, or an error.
class Reply {
 public:
  explicit Reply(PGresult* result = nullptr) : result_(result) {}

  PGresult* get() const { return result_.get(); }
  ExecStatusType GetStatus() const { return PQresultStatus(get()); }
  int GetRowCount() const { return PQntuples(get()); }
  int GetColumnCount() const { return PQnfields(get()); }

  // For internal queries, whose results are text. Returns "" for NULL or an out-of-range cell.
  std::string GetString(int row, int column) const;
  // Sets the encoding that `GetString` converts from; UTF8 by default. It must outlive the reply.
  void SetEncoding(std::string_view encoding) { encoding_ = encoding; }
  int64_t GetInteger(int row, int column) const {
    return ParseNumber(GetString(row, column)).value_or(0);
  }
  bool GetBool(int row, int column) const { return GetString(row, column) == "t"; }

  // Returns the server's error, with its detail, its hint and its line and column in `sql`.
  Error ToError(std::string_view sql) const;

 private:
  Handle<PGresult, PQclear> result_;
  std::string_view encoding_ = "UTF8";
};

// Returns true if the server could not convert a character between its encoding and UTF-8.
bool IsEncodingError(const Error& error);

}  // namespace penstock::connectors::pg
