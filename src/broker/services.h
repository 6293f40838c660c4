#pragma once

// Wires the services and the handlers. The broker calls these functions once, in this order, after
// it has added the catalog, the secret store and the other stores to `dependencies`.
namespace penstock {

class Dependencies;
class Dispatcher;

// Authorization of connections, sign-in, shells and jobs.
void CreateCoreServices(Dependencies& dependencies);
// Queries, lineage and search.
void CreateDataServices(Dependencies& dependencies);
// Management of connections, workspaces and users.
void CreateOperatorServices(Dependencies& dependencies);

// Registers the handler of every operation. The build generates the definition.
void RegisterHandlers(Dispatcher& dispatcher, const Dependencies& dependencies);

}  // namespace penstock
