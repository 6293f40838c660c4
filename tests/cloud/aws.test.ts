import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ThirdPartyServer } from "../support/fakes/http-server.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import {
  findFreePort,
  type RunningProcess,
  startServer,
  stopProcess,
  getToolPath,
} from "../support/processes.ts";
import { disableCloudMetadataEnv } from "../support/storage-suite.ts";

let moto: RunningProcess;
let endpoint: string;
let penstock: Penstock;
let key: { id: string; secret: string };

/**
 * moto reads the service and region from the signature's scope, and initially verifies nothing
 * else.
 */
async function sendAwsRequest(service: string, region: string, path: string, request: RequestInit) {
  const authorization = `AWS4-HMAC-SHA256 Credential=x/20310101/${region}/${service}/aws4_request, SignedHeaders=host, Signature=x`;
  const response = await fetch(endpoint + path, {
    method: "POST",
    ...request,
    headers: { authorization },
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}
const callAwsAction = (service: string, region: string, form: Record<string, string>) =>
  sendAwsRequest(service, region, "/", { body: new URLSearchParams(form) });
const enableSignatureChecks = (afterCallCount: string) =>
  fetch(`${endpoint}/moto-api/reset-auth`, { method: "POST", body: afterCallCount });

beforeAll(async () => {
  const port = await findFreePort();
  endpoint = `http://127.0.0.1:${port}`;
  const command = [
    getToolPath("servers", "bin/moto_server"),
    "-H",
    "127.0.0.1",
    "-p",
    String(port),
  ];
  moto = await startServer(command, port, {
    env: { ...disableCloudMetadataEnv, MOTO_EC2_LOAD_DEFAULT_AMIS: "false" },
  });

  const user = { UserName: "reader" };
  const Statement = [{ Effect: "Allow", Action: "*", Resource: "*" }];
  const PolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
  await callAwsAction("iam", "us-east-1", { Action: "CreateUser", ...user });
  await callAwsAction("iam", "us-east-1", {
    Action: "PutUserPolicy",
    PolicyName: "all",
    PolicyDocument,
    ...user,
  });
  const accessKeyXml = await callAwsAction("iam", "us-east-1", {
    Action: "CreateAccessKey",
    ...user,
  });
  key = {
    id: /<AccessKeyId>(.*?)</.exec(accessKeyXml)![1],
    secret: /<SecretAccessKey>(.*?)</.exec(accessKeyXml)![1],
  };

  penstock = await Penstock.create(disableCloudMetadataEnv);
  const settings = { endpoint, access_key_id: key.id, region: "us-east-1, eu-west-1" };
  await penstock.addConnection("dev", "aws", settings, key.secret);
  await penstock.addConnection("wrong", "aws", settings, "marker-wrong-secret");
});
afterAll(async () => {
  await penstock?.dispose();
  await stopProcess(moto, "SIGKILL");
});

test("identity is signed with the connection's secret", async () => {
  await enableSignatureChecks("0");
  onTestFinished(async () => void (await enableSignatureChecks("inf")));
  expect(expectSuccess(await penstock.runConnectionCli(["identity", "dev"]))).toMatchObject({
    provider: "aws",
    account: "123456789012",
    principal: "arn:aws:iam::123456789012:user/reader",
  });
  expect(expectSuccess(await penstock.runConnectionCli(["test", "dev"])).message).toContain(
    "user/reader",
  );
  expect((await penstock.runConnectionCli(["identity", "wrong"])).error).toBe("auth_failed");
});

test("inventory reads every page of each region, and reports its coverage gaps", async () => {
  const createTopic = (region: string, Name: string, tags = {}) =>
    callAwsAction("sns", region, { Action: "CreateTopic", Name, ...tags });
  const teamTags = { "Tags.member.1.Key": "team", "Tags.member.1.Value": "data" };
  for (let n = 0; n < 105; n++) await createTopic("us-east-1", `topic-${n}`, teamTags);
  await createTopic("eu-west-1", "west", teamTags);
  await createTopic("eu-north-1", "elsewhere", teamTags);
  await sendAwsRequest("s3", "us-east-1", "/tagged", { method: "PUT" });
  const body = "<Tagging><TagSet><Tag><Key>a</Key><Value>b</Value></Tag></TagSet></Tagging>";
  await sendAwsRequest("s3", "us-east-1", "/tagged?tagging", { method: "PUT", body });

  const inventory = expectSuccess(await penstock.runConnectionCli(["inventory", "dev"]));
  expect(inventory).toMatchObject({ relation_name: "dev_inventory", row_count: 107 });
  expect(inventory.not_covered.join()).toMatch(/never tagged.*us-east-1, eu-west-1/);
  const sql = "SELECT * FROM dev_inventory WHERE region IS DISTINCT FROM 'us-east-1' ORDER BY id";
  expect(await penstock.queryRows("DUCKDB", sql)).toMatchObject([
    {
      id: "arn:aws:s3:::tagged",
      account: "123456789012",
      name: "tagged",
      type: "s3",
      region: null,
    },
    { name: "west", service: "sns", region: "eu-west-1", tags: { team: "data" } },
  ]);
});

test("retries after throttling, and keeps the old relation if a page token repeats", async () => {
  const server = await new ThirdPartyServer().start();
  onTestFinished(() => server.stop());
  await penstock.addConnection(
    "mock",
    "aws",
    { endpoint: server.url, access_key_id: "KEY" },
    "marker-secret",
  );
  const identityResponse = { body: "<R><Arn>arn:aws:iam::1:root</Arn><Account>1</Account></R>" };
  const ResourceTagMappingList = [{ ResourceARN: "arn:aws:ec2:us-east-1:1:instance/i-1" }];
  const runInventory = (...responses) => {
    for (const response of [identityResponse, ...responses]) server.injectFault(/./, response);
    return penstock.runConnectionCli(["inventory", "mock"]);
  };
  expectSuccess(
    await runInventory(
      { status: 400, json: { __type: "ThrottledException" } },
      { json: { ResourceTagMappingList } },
    ),
  );
  const repeatedPage = { json: { PaginationToken: "same" } };
  expect((await runInventory(repeatedPage, repeatedPage)).message).toContain("repeated");
  expect(await penstock.queryRows("DUCKDB", "SELECT name, type FROM mock_inventory")).toEqual([
    { name: "i-1", type: "ec2:instance" },
  ]);
});

test("rejects an invalid endpoint when the connection is saved", async () => {
  for (const invalidEndpoint of [`${endpoint}?sig=1`, endpoint.replace("http://", "")]) {
    const settings = { endpoint: invalidEndpoint, access_key_id: key.id };
    await expect(penstock.addConnection("odd", "aws", settings, key.secret)).rejects.toThrow(
      "endpoint is not a valid endpoint URL",
    );
  }
});
