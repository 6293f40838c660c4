#include "connectors/pg/connect.h"
#include "connectors/pg/dialect.h"
#include "connectors/pg/session.h"

namespace penstock::connectors::pg {

std::vector<ConnectorSpec> Declare() {
  UnsetLibpqEnvironment();
  return {{
      .type = "pg",
      .label = "PostgreSQL",
      .aliases = {"postgres", "postgresql"},
      .keywords = {"psql", "pgbouncer", "supabase", "neon", "timescale", "alloydb"},
      .url_schemes = {"postgresql", "postgres"},
      .settings =
          BuildNetworkSettings(5432, {{.name = "database",
                                       .label = "Database",
                                       .help = "The database to query.",
                                       .required = true},
                                      {.name = "user",
                                       .label = "User",
                                       .help = "The role to log in as, preferably read-only.",
                                       .required = true},
                                      {.name = "password",
                                       .label = "Password",
                                       .help = "The role's password, if the server requires one.",
                                       .kind = SettingKind::kSecret}}),
      .dialect = &kDialect,
      .syntax =
#include "connectors/pg/SYNTAX.md.inc"
          , .open = OpenSession, .prepare = PrepareNetworkSettings,
  }};
}

}  // namespace penstock::connectors::pg
