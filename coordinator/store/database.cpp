#include "coordinator/store/database.h"

#include <sqlite3.h>

#include "common/base/error.h"

namespace ksweep {

std::uint64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(fs::path file) : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(fs::absolute(file_).c_str(), &connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
  sqlite3_busy_timeout(connection, 30'000);
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return;
  std::string cause = sqlite3_errmsg(connection_.get());
  const int system_error = sqlite3_system_errno(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) fail_as_damaged(cause);
  if (code != SQLITE_FULL && system_error != 0) cause += ": " + std::generic_category().message(system_error);
  throw FatalError(fmt::format("cannot use the store {}: {}{}", file_.native(), cause,
                               code == SQLITE_FULL || system_error == ENOSPC
                                   ? "; nothing that was acknowledged is lost: make room and start again"
                                   : ""));
}

void Database::fail_as_damaged(std::string_view cause) const {
  throw FatalError(
      fmt::format("the store {} is damaged: {}. It is left as it is: restore it from a copy, or move it "
                  "away to start with no sweeps and no members",
                  file_.native(), cause));
}

std::uint64_t Database::write(std::string_view sql, Parameters parameters) {
  if (!in_transaction()) run("BEGIN IMMEDIATE");
  return integer(sql, parameters);
}

void Database::commit() {
  if (in_transaction()) run("COMMIT");
}

void Database::run(std::string_view sql, Parameters parameters, const std::function<void(const Row&)>& each) {
  auto& prepared = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  sqlite3_stmt* statement = prepared.get();
  if (statement == nullptr) {
    check(sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
    prepared.reset(statement);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset(statement, sqlite3_reset);
  for (int position = 1; const Parameter& parameter : parameters) {
    const auto* bytes = std::get_if<std::string_view>(&parameter);
    check(bytes != nullptr
              ? sqlite3_bind_blob64(statement, position, bytes->empty() ? "" : bytes->data(), bytes->size(),
                                    SQLITE_STATIC)
              : sqlite3_bind_int64(statement, position, static_cast<std::int64_t>(std::get<std::uint64_t>(parameter))));
    ++position;
  }
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (each) each(Row(statement));
  }
  check(code);
}

std::uint64_t Database::integer(std::string_view sql, Parameters parameters) {
  std::uint64_t value = 0;
  run(sql, parameters, [&](const Row& row) { value = row.integer(0); });
  return value;
}

void Database::run_script(const char* sql) { check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr)); }

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

}  // namespace ksweep
