// SQLite with statements that are prepared once and errors that name the file. All throw FatalError.
#pragma once

struct sqlite3;
struct sqlite3_stmt;
#include <functional>
#include <unordered_map>
#include <variant>

#include "common/base/files.h"

namespace ksweep {

class Database {
 public:
  // Bytes are bound as a blob.
  using Parameter = std::variant<std::uint64_t, std::string_view>;
  using Parameters = std::initializer_list<Parameter>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::uint64_t integer(int column) const;
    std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(fs::path file);

  // Runs one statement, which must be a literal, with `each` for its rows.
  void run(std::string_view sql, Parameters parameters = {}, const std::function<void(const Row&)>& each = {});
  // The first column of the last row, or 0.
  std::uint64_t integer(std::string_view sql, Parameters parameters = {});
  // The same within a transaction, which it begins if need be.
  std::uint64_t write(std::string_view sql, Parameters parameters = {});
  // Makes the writes so far durable, all at once.
  void commit();
  void run_script(const char* sql);

  [[noreturn]] void fail_as_damaged(std::string_view cause) const;

 private:
  void check(int code) const;
  bool in_transaction() const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<std::string_view, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace ksweep
