#include "demo/samples.h"

#include <sqlite3.h>

#include "base/format.h"
#include "base/handle.h"

namespace penstock::demo {
namespace {

// The tickets reference the shop's orders, so one script creates both, as `main` and `support`.
constexpr const char* kScript =
#include "demo/shop.sql.inc"
#include "demo/support.sql.inc"
    ;

// Implements the SQL function chance(n, salt): a pseudo-random number in [0, 1), from SplitMix64.
void ComputePseudoRandom(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  uint64_t bits = sqlite3_value_int64(arguments[0]) * 64 + sqlite3_value_int64(arguments[1]);
  bits *= 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  sqlite3_result_double(context, static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53);
}

}  // namespace

std::span<const Sample> GetSamples() {
  static const std::vector<Sample> kSamples = {
      {.name = "shop",
       .display_name = "Demo shop",
       .description = "A coffee wholesaler's customers, products and a year of orders.",
       .keywords = {"shop", "store", "sales", "orders", "commerce", "ecommerce", "retail"},
       .rules = "# Demo shop\n\nThe data is synthetic, and covers 2025. Amounts are in euros.\n\n"
                "- Revenue is `order_items.quantity * unit_price`, without cancelled orders.\n"
                "- `order_items.unit_price` is what was paid; `products.list_price` is not.\n"},
      {.name = "support",
       .display_name = "Demo help desk",
       .description =
           "The same wholesaler's support tickets and refunds, in a system of their own.",
       .keywords = {"support", "help", "helpdesk", "tickets", "refunds"},
       .rules = "# Demo help desk\n\nThe data is synthetic. Amounts are in euros.\n\n"
                "- `tickets.sku` and `order_id` refer to the demo shop. Join the two in DUCKDB.\n"
                "- `refund` is NULL when nothing was paid back.\n"}};
  return kSamples;
}

Result<std::string> GenerateDatabase(const Sample& sample) {
  Handle<sqlite3, sqlite3_close> database;
  sqlite3_open(":memory:", std::out_ptr(database));
  sqlite3_create_function(database.get(), "chance", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                          ComputePseudoRandom, nullptr, nullptr);
  const std::string schema(sample.name == "shop" ? "main" : sample.name);
  sqlite3_int64 size = 0;
  Handle<unsigned char, sqlite3_free> bytes;
  if (sqlite3_exec(database.get(), kScript, nullptr, nullptr, nullptr) == SQLITE_OK) {
    bytes.reset(sqlite3_serialize(database.get(), schema.c_str(), &size, 0));
  }
  if (!bytes) {
    return MakeError(code::kInternal, Format("Cannot generate the sample {}: {}", sample.name,
                                             sqlite3_errmsg(database.get())));
  }
  return std::string(reinterpret_cast<const char*>(bytes.get()), size);
}

}  // namespace penstock::demo
