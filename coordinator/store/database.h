// SQLite with statements that are prepared once and errors that name the file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "common/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace ksweep {

class Database {
 public:
  // Bytes are bound as a blob.
  using Parameter = std::variant<std::uint64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::uint64_t integer(int column) const;
    std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(fs::path file);

  // Runs one statement, with `each` for its rows.
  void run(const std::string& sql, std::initializer_list<Parameter> parameters = {},
           const std::function<void(const Row&)>& each = {});
  // The first column of the last row, or 0.
  std::uint64_t integer(const std::string& sql, std::initializer_list<Parameter> parameters = {});
  void run_script(const char* sql);
  bool in_transaction() const;

 private:
  void check(int code) const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace ksweep
