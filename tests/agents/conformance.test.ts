import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { repositoryRoot, runProcess } from "../support/processes.ts";

const scenarios = {
  "2025-11-25": [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "dns-rebinding-protection",
  ],
  "2026-07-28": [
    "server-stateless",
    "tools-list",
    "resources-list",
    "sep-2164-resource-not-found",
    "caching",
    "http-header-validation",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
    "input-required-result-unsupported-methods",
  ],
};

// These checks require the conformance suite's own fixture tools, or prompts.
const expectedFailures = `server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - caching:sep-2549-prompts-list-caching-hints
`;

let penstock: Penstock;
let proxy: Server;

beforeAll(async () => {
  penstock = await Penstock.create();
  writeFileSync(join(penstock.root, "baseline.yml"), expectedFailures);
  const { url, token } = expectSuccess(await penstock.runPenstockCli(["tokens", "create"]));
  // The suite cannot send a token, so this proxy adds the Authorization header and nothing else.
  proxy = createServer((clientRequest, clientResponse) => {
    const headers = [...clientRequest.rawHeaders, "Authorization", `Bearer ${token}`];
    const upstreamRequest = request(
      url,
      { method: clientRequest.method, headers, agent: false },
      (upstreamResponse) => {
        upstreamResponse.pipe(
          clientResponse.writeHead(upstreamResponse.statusCode!, upstreamResponse.headers),
        );
      },
    );
    clientRequest.pipe(upstreamRequest.on("error", () => clientResponse.destroy()));
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
});

afterAll(async () => {
  proxy.close();
  await penstock.dispose();
});

test.each(
  Object.entries(scenarios).flatMap(([version, names]) => names.map((name) => [version, name])),
)("conformance %s %s", async (version, scenario) => {
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
  const { code, stdout, stderr } = await runProcess(
    [
      process.execPath,
      join(repositoryRoot, "node_modules/.bin/conformance"),
      ...["server", "--url", url, "--spec-version", version, "--scenario", scenario],
      ...["--expected-failures", "baseline.yml"],
    ],
    { cwd: penstock.root, env: { NO_COLOR: "1" } },
  );
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/Passed: [1-9]/);
});
