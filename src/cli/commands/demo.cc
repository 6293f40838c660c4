#include "api/connections/install_demo_connection.h"
#include "api/workspaces/init.h"
#include "base/confined_directory.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/render.h"
#include "ipc/envelope.h"

namespace penstock::commands::demo {
namespace {

constexpr std::string_view kSalesQuery =
    R"(SELECT p.sku, p.name AS product, i.quantity, i.unit_price
FROM order_items i
JOIN orders o ON o.id = i.order_id
JOIN products p ON p.id = i.product_id
WHERE o.status <> 'cancelled'
)";

constexpr std::string_view kRefundsQuery = R"(SELECT t.sku, t.opened_at, r.name AS reason, t.refund
FROM tickets t JOIN reasons r ON r.id = t.reason_id
WHERE t.refund IS NOT NULL
)";

constexpr std::string_view kJoinQuery = R"(WITH sold AS (
  SELECT sku, product, sum(quantity * unit_price) AS revenue FROM <sales> GROUP BY ALL
), paid_back AS (
  SELECT sku, sum(refund) AS refunded, mode(reason ORDER BY reason) AS usual_reason
  FROM <refunds> GROUP BY ALL
)
SELECT product, revenue, refunded, round(100 * refunded / revenue, 1) AS percent, usual_reason
FROM sold JOIN paid_back USING (sku)
ORDER BY percent DESC, product
)";

struct Step {
  std::string title;
  std::vector<std::string> arguments;
  std::string file;  // The path of the query file, or empty if the step has none.
  std::string query;
};

Step MakeQueryStep(std::string title, const std::string& connection, std::string_view stem,
                   std::string_view query, int sample_rows) {
  const std::string file = Format("connections/{}/queries/{}.sql", connection, stem);
  return {std::move(title),
          {"query", connection, "--file", file, "--sample-rows", std::to_string(sample_rows)},
          file,
          std::string(query)};
}

std::vector<Step> BuildSteps(const std::string& shop, const std::string& support) {
  const std::string join_query = ReplaceAll(ReplaceAll(kJoinQuery, "<sales>", shop + "_sales"),
                                            "<refunds>", support + "_refunds");
  return {
      {"An agent refers to connections by name, and never receives a credential.", {"list"}},
      {"It lists the tables of a source.", {"describe", shop, "--database", "main"}},
      MakeQueryStep("A query is a file. Every row is stored as a relation; only a few are shown.",
                    shop, "sales", kSalesQuery, 3),
      MakeQueryStep("The refunds are in another system.", support, "refunds", kRefundsQuery, 3),
      MakeQueryStep("The workspace's DuckDB joins the two: which product loses most to refunds?",
                    "DUCKDB", "refund_rates", join_query, 5)};
}

// Registers `directory` as a workspace. Retries as "demo-N" if the default name is in use.
Result<api::WorkspaceInfo> CreateWorkspace(Client& client, const fs::path& directory) {
  api::InitRequest request{.path = directory};
  std::string previous_error;
  for (int suffix = 2;; ++suffix) {
    const auto result = client.CallOperation(api::kInit, request);
    // An error that repeats under a different name concerns the directory, so retrying is useless.
    if (result || result.error().code != code::kAlreadyExists ||
        std::exchange(previous_error, result.error().message) == result.error().message) {
      return TRY(auto(result)).workspace;
    }
    request.name = Format("demo-{}", suffix);
  }
}

class DemoRunner {
 public:
  DemoRunner(ConfinedDirectory workspace, bool is_json_output)
      : workspace_(std::move(workspace)), is_json_output_(is_json_output) {}

  // Runs `step` and returns its entry in the --json output.
  Result<Json> RunStep(const Step& step) const {
    PrintText(Format("\n# {}\n", step.title));
    if (!step.file.empty()) {
      // An existing query file is not overwritten, because the user may have edited it.
      if (!workspace_.GetStatus(step.file)) TRY(workspace_.WriteContents(step.file, step.query));
      PrintText(Format("$ cat {}\n", step.file));
      for (const std::string& line :
           SplitString(TrimWhitespace(TRY(workspace_.ReadContents(step.file, 1 << 20))), '\n')) {
        PrintText(EscapeControlCharacters(line) + "\n");
      }
    }
    const std::string command = "connection " + JoinStrings(step.arguments, " ");
    PrintText(Format("$ {}\n", command));
    const Json result = TRY(RunConnectionCommand(command, step.arguments));
    return Json{{"command", command}, {"result", result}};
  }

  void PrintText(std::string_view text) const {
    if (!is_json_output_) std::ignore = WriteAll(STDOUT_FILENO, text);
  }

 private:
  Result<Json> RunConnectionCommand(std::string_view command,
                                    const std::vector<std::string>& arguments) const {
    constexpr std::string_view kWorkspaceVariablePrefix = "PENSTOCK_WORKSPACE=";
    SpawnOptions options{
        .arguments = arguments, .environment = GetCurrentEnvironment(), .new_session = false};
    options.arguments.insert(options.arguments.begin(),
                             GetInstallDirectory() / "bin" / "connection");
    if (is_json_output_) options.arguments.emplace_back("--json");
    std::erase_if(options.environment,
                  [&](auto& entry) { return entry.starts_with(kWorkspaceVariablePrefix); });
    options.environment.push_back(std::string(kWorkspaceVariablePrefix) +
                                  workspace_.root().native());
    Pipe output = TRY(CreatePipe());
    options.descriptors = {{STDOUT_FILENO, output.write.get()}, {STDERR_FILENO, STDERR_FILENO}};
    Process process = TRY(Process::Start(options));
    output.write = Fd();
    const std::string output_text =
        TRY(ReadAll(output.read.get(), 16 << 20, "The command's output"));
    PrintText(output_text);
    Json envelope = is_json_output_ ? ParseJson(output_text).value_or(Json()) : Json();
    if (TRY(process.Wait()) == 0) return envelope;
    return MakeError(envelope.contains("error") ? GetString(envelope, "error") : code::kQueryFailed,
                     std::string(TrimWhitespace(
                         Format("`{}` failed. {}", command, GetString(envelope, "message")))),
                     envelope.is_null() ? std::vector<std::string>{"penstock doctor"}
                                        : GetStrings(envelope, "next_actions"));
  }

  ConfinedDirectory workspace_;
  bool is_json_output_;
};

std::vector<std::string> BuildNextActions(const api::WorkspaceInfo& workspace) {
  const std::string bin_directory = GetInstallDirectory() / "bin";
  std::string cd_command = "cd " + QuoteShellArgument(workspace.path);
  if (!ContainsString(SplitString(GetEnvironmentVariable("PATH").value_or(""), ':'),
                      bin_directory)) {
    cd_command += Format(" && export PATH={}:\"$PATH\"", QuoteShellArgument(bin_directory));
  }
  return {cd_command, "connection lineage duckdb_refund_rates",
          "connection export duckdb_refund_rates --to artifacts/refund_rates.xlsx",
          Format("penstock mcp config claude-code --workspace {}", workspace.name), "penstock ui"};
}

Result<int> RunDemo(Invocation& invocation) {
  fs::path directory = GetString(invocation.arguments, "path");
  if (directory.empty()) {
    const auto home = GetEnvironmentVariable("HOME");
    if (!home)
      return MakeError(code::kUsage, "HOME is not set, so specify a directory: penstock demo DIR");
    directory = fs::path(*home) / "penstock-demo";
  }
  Client& client = invocation.client;
  const api::WorkspaceInfo workspace = TRY(CreateWorkspace(client, directory));
  directory = workspace.path;
  client.SetAgentWorkspace(directory);
  std::vector<std::string> connections;
  for (const char* sample : {"shop", "support"}) {
    const auto response =
        TRY(client.CallOperation(api::kInstallDemoConnection, {.demo_connection = sample}));
    connections.push_back(response.connection_name);
  }

  const DemoRunner runner(TRY(ConfinedDirectory::Open(directory, {".penstock", ".git"})),
                          invocation.is_json_output);
  runner.PrintText(
      Format("The workspace {} has two sample SQLite databases.\n", directory.string()));
  Json steps = Json::array();
  for (const Step& step : BuildSteps(connections[0], connections[1]))
    steps.push_back(TRY(runner.RunStep(step)));
  runner.PrintText("\n");
  const Json fields = {
      {"message",
       "The demo joined two sources. Run the commands below, or connect an agent to the "
       "workspace."},
      {"workspace", api::Encode(workspace)},
      {"connections", connections},
      {"relation_name", GetMember(steps.back()["result"], "relation_name")},
      {"steps", steps},
      {"next_actions", BuildNextActions(workspace)}};
  return PrintEnvelope(BuildEnvelope("demo", fields), invocation.is_json_output);
}

}  // namespace

std::vector<Command> Declare() {
  return {{.program = Program::kPenstock,
           .name = "demo",
           .summary = "Create a workspace with sample connections, and run a join across them.",
           .description = "It needs no server and no network, and may be run again.",
           .options = {{.name = "DIR",
                        .help = "The workspace directory. Default: ~/penstock-demo.",
                        .kind = OptionKind::kHostPath,
                        .argument = "path"}},
           .examples = {"penstock demo", "penstock demo /tmp/try-penstock --json"},
           .run = RunDemo}};
}

}  // namespace penstock::commands::demo
