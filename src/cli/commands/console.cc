// The commands that print console links: `connection add`, `penstock ui` and `penstock users`.

#include "api/connections/add.h"
#include "api/users/ui.h"
#include "api/users/users_add.h"
#include "api/users/users_invite.h"
#include "api/users/users_list.h"
#include "base/format.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/derived_command.h"
#include "cli/render.h"
#include "ipc/envelope.h"

namespace penstock::commands::console {
namespace {

template <class Response>
std::string RenderLink(const Response& response) {
  return Format("{}\n\n  {}\n", response.message, response.url);
}

std::string RenderSetupLink(const api::SetupLinkResponse& response) {
  std::string text = RenderLink(response);
  for (int step_number = 0; const std::string& instruction : response.instructions) {
    text += Format("\n{}. {}", ++step_number, instruction);
  }
  return text + "\n";
}

std::string RenderUsers(const api::UsersListResponse& response) {
  return FormatTable(api::Encode(response.users));
}

Result<int> OpenConsole(Invocation& invocation) {
  const api::SignInLinkResponse link = TRY(invocation.client.CallOperation(api::kUi, {}));
  // Without a desktop, xdg-open would consume the one-time link in an invisible text browser.
  const bool has_desktop =
      GetEnvironmentVariable("DISPLAY") || GetEnvironmentVariable("WAYLAND_DISPLAY");
  if (has_desktop && !GetBool(invocation.arguments, "no_open")) {
    TRY(Process::Start({.arguments = {"/usr/bin/env", "xdg-open", link.url},
                        .environment = GetCurrentEnvironment()}))
        .Detach();
  }
  return PrintEnvelope(BuildEnvelope(api::kUi.spec.name, api::Encode(link)),
                       invocation.is_json_output,
                       [&](const Json& /*envelope*/) { return RenderLink(link); });
}

}  // namespace

std::vector<Command> Declare() {
  Command ui = DeriveCommand(api::kUi);
  ui.options.push_back(
      {.name = "--no-open", .help = "Only print the link.", .kind = OptionKind::kFlag});
  ui.run = OpenConsole;
  return {ui, DeriveCommand(api::kAdd, RenderSetupLink),
          DeriveCommand(api::kUsersAdd, RenderLink<api::InvitationResponse>),
          DeriveCommand(api::kUsersInvite, RenderLink<api::InvitationResponse>),
          DeriveCommand(api::kUsersList, RenderUsers)};
}

}  // namespace penstock::commands::console
