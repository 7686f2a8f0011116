#pragma once

// The store's SQL and texts, as PostgreSQL takes them.

#include <string>
#include <string_view>

namespace yg {

// SQL for both databases is SQLite's, kept to what PostgreSQL has too, except for what this
// rewrites: the parameters ? and ?N; 9e999 for infinity; and, in capitals, the types INTEGER, REAL
// and BLOB, a key that numbers itself, and WITHOUT ROWID. Quotes and comments stay as they are.
std::string postgres_sql(std::string_view sql);

// PostgreSQL refuses NUL and what is not UTF-8, which files do hold. Each such byte is kept as the
// private character U+10FF00 plus its value, as are the bytes of those characters themselves.
std::string to_postgres_text(std::string_view bytes);
std::string from_postgres_text(std::string_view text);

}  // namespace yg
