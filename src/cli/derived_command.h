#pragma once

#include "api/codec.h"
#include "api/registry.h"
#include "cli/command.h"

namespace penstock {

Program GetProgram(const api::OperationSpec& operation);

// Builds the command that `operation` declares, with an option for each request field that has one.
Command DeriveCommand(const api::OperationInfo& operation);

template <class Request, class Response>
Command DeriveCommand(const api::Operation<Request, Response>& operation) {
  return DeriveCommand(*api::FindOperation(operation.spec.name));
}

// Formats `envelope` as its `message`, or as all of its fields if it has no message.
std::string RenderFields(const Json& envelope);

// `render` formats a successful response as text.
template <class Request, class Response>
Command DeriveCommand(const api::Operation<Request, Response>& operation,
                      std::string (*render)(const Response&)) {
  const api::OperationInfo& info = *api::FindOperation(operation.spec.name);
  Command command = DeriveCommand(info);
  command.render = [&info, render](const Json& envelope) {
    Response response;
    const auto decoded =
        api::DecodeValue(info.get_response_type(), envelope, &response, api::DecodeMode::kResponse);
    return decoded ? render(response) : RenderFields(envelope);
  };
  return command;
}

// Adds options that are not request fields, before the option `next_option` or, if there is no such
// option, at the end. `command.prepare` or `command.run` must consume them.
void InsertOptions(Command& command, std::string_view next_option, std::vector<Option> options);

}  // namespace penstock
