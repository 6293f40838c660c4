import { afterAll, beforeAll, expect, test } from "vitest";
import { FakeGoogleCloud, FakeResourceManager } from "../support/fakes/clouds.ts";
import {
  GoogleOAuthServer,
  MicrosoftOAuthServer,
  generateRsaKeyPair,
} from "../support/fakes/oauth-server.ts";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { disableCloudMetadataEnv } from "../support/storage-suite.ts";

const [entra, google] = [new MicrosoftOAuthServer(), new GoogleOAuthServer()];
const [azure, gcp] = [new FakeResourceManager(entra), new FakeGoogleCloud(google)];
const servers = [entra, google, azure, gcp];
let penstock: Penstock;

const addAzureConnection = (
  name: string,
  extraSettings = {},
  secret = entra.clientSecret,
  flags: string[] = [],
) => {
  const principal = { tenant_id: entra.tenant, client_id: entra.clientId };
  return penstock.addConnection(
    name,
    "azure",
    { ...principal, endpoint: azure.url, login_url: entra.url, ...extraSettings },
    secret,
    flags,
  );
};
const addGcpConnection = (name: string, extraSettings = {}, key = google.formatKeyFile()) => {
  const urls = { resource_manager_url: gcp.url, asset_url: gcp.url, token_url: google.tokenUrl };
  return penstock.addConnection(name, "gcp", { ...urls, ...extraSettings }, key);
};
const createDisk = (subscription: string, name: string, tags?: object) => ({
  id: `/subscriptions/${subscription}/resourceGroups/Data/providers/Microsoft.Compute/disks/${name}`,
  name,
  type: "Microsoft.Compute/disks",
  location: "westeurope",
  tags,
});

beforeAll(async () => {
  await Promise.all(servers.map((server) => server.start()));
  azure.subscriptions = {
    one: [createDisk("one", "a", { team: "data" }), createDisk("one", "b"), createDisk("one", "c")],
    empty: [],
    two: [createDisk("two", "d")],
  };
  gcp.resources = ["a", "b", "c"].map((name) => ({
    name: `//storage.googleapis.com/${name}`,
    assetType: "storage.googleapis.com/Bucket",
    location: "eu",
    labels: name === "a" ? { team: "data" } : undefined,
  }));
  penstock = await Penstock.create(disableCloudMetadataEnv);
  await addAzureConnection("az");
  await addGcpConnection("goog");
});
afterAll(async () => {
  await penstock.dispose();
  await Promise.all(servers.map((server) => server.stop()));
});

test("identity returns the principal of each credential", async () => {
  expect(expectSuccess(await penstock.runConnectionCli(["identity", "az"]))).toMatchObject({
    account: entra.tenant,
    principal: entra.clientId,
    subscriptions: [{ id: "one", name: "Name of one" }, { id: "empty" }, { id: "two" }],
  });
  expect(expectSuccess(await penstock.runConnectionCli(["identity", "goog"]))).toMatchObject({
    account: google.project,
    principal: google.email,
    project_number: "4711",
  });
});

test("inventories have the same columns, and read every page", async () => {
  azure.injectFault(/resources/, { status: 429, headers: { "retry-after": "0" } });
  google.expireAccessTokens();
  for (const [name, row_count] of Object.entries({ az: 4, goog: 3 })) {
    const inventory = expectSuccess(await penstock.runConnectionCli(["inventory", name]));
    expect(inventory).toMatchObject({ relation_name: `${name}_inventory`, row_count });
    expect(inventory.not_covered.length).toBeGreaterThan(0);
  }
  const sql = `FROM (FROM az_inventory UNION ALL FROM goog_inventory)
    WHERE tags ->> 'team' = 'data' ORDER BY provider`;
  expect(await penstock.queryRows("DUCKDB", sql)).toEqual([
    {
      provider: "azure",
      account: "one",
      id: createDisk("one", "a").id,
      name: "a",
      service: "Microsoft.Compute",
      type: "Microsoft.Compute/disks",
      region: "westeurope",
      resource_group: "Data",
      tags: { team: "data" },
    },
    {
      provider: "gcp",
      account: google.project,
      id: "//storage.googleapis.com/a",
      name: "a",
      service: "storage.googleapis.com",
      type: "storage.googleapis.com/Bucket",
      region: "eu",
      resource_group: null,
      tags: { team: "data" },
    },
  ]);
});

test("a wrong secret fails with auth_failed", async () => {
  await addAzureConnection("az-wrong", {}, "marker-wrong-secret");
  await addGcpConnection("goog-wrong", {}, google.formatKeyFile(generateRsaKeyPair().privateKey));
  for (const name of ["az-wrong", "goog-wrong"]) {
    expect((await penstock.runConnectionCli(["test", name])).error).toBe("auth_failed");
  }
});

test("a missing role is an error, never an empty inventory", async () => {
  azure.injectFault(/subscriptions\?/, { json: { value: [] } });
  expect((await penstock.runConnectionCli(["inventory", "az"])).next_actions.join()).toContain(
    "Reader",
  );
  await addGcpConnection("goog-other", { project_id: "other" });
  expect(
    (await penstock.runConnectionCli(["inventory", "goog-other"])).next_actions.join(),
  ).toContain("cloudasset");
});

test("subscription_id restricts the inventory to one subscription", async () => {
  await addAzureConnection("az-two", { subscription_id: "two" });
  expect(expectSuccess(await penstock.runConnectionCli(["inventory", "az-two"])).row_count).toBe(1);
});

test("rejects an invalid endpoint when the connection is saved", async () => {
  await expect(addAzureConnection("az-query", { endpoint: `${azure.url}?sig=1` })).rejects.toThrow(
    "endpoint is not a valid endpoint URL",
  );
});

test("rejects an operation outside the granted capabilities before sending a request", async () => {
  await addAzureConnection("az-who", {}, entra.clientSecret, ["--grant", "identity"]);
  for (const server of servers) server.reset();
  for (const operation of ["inventory", "browse", "describe"]) {
    expect((await penstock.runConnectionCli([operation, "az-who"])).error).toBe(
      "capability_denied",
    );
  }
  expect(servers.flatMap((server) => server.requests)).toEqual([]);
});

test("the MCP cloud tool returns the same results as the CLI", async () => {
  const mcp = await connectMcp(penstock);
  const callCloudTool = (operation: string) =>
    mcp.callTool("cloud", { operation, connection_id: "goog" });
  expect(expectSuccess(await callCloudTool("identity")).principal).toBe(google.email);
  expect(expectSuccess(await callCloudTool("inventory"))).toMatchObject({
    relation_name: "goog_inventory",
    row_count: 3,
  });
  await mcp.close();
});
