import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { consolePassword, sendHttpRequest, ConsoleClient } from "../support/console.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import {
  findFreePort,
  runChecked,
  type RunningProcess,
  stopProcess,
  waitUntil,
} from "../support/processes.ts";
import { type Certificates, makeCertificates } from "../support/servers/certificates.ts";

const penstock = new Penstock();
let certificates: Certificates;
let server: RunningProcess | undefined;

async function startBroker(...flags: string[]) {
  const child = (server = penstock.startProgram("penstock", ["serve", "--json", ...flags]));
  return expectSuccess(
    JSON.parse((await waitUntil("the broker", () => /^\{.*\n/m.exec(child.getOutput())))[0]),
  );
}

const createLinkToken = async (...command: string[]) =>
  new URL(expectSuccess(await penstock.runPenstockCli(command)).url).hash.slice(1);

beforeAll(async () => {
  certificates = await makeCertificates(penstock.root);
});
afterEach(() => server && stopProcess(server));
afterAll(() => penstock.dispose());

test("the default home uses port 7433, or an ephemeral port if that is in use", async () => {
  const defaultInstance = new Penstock();
  delete defaultInstance.env.PENSTOCK_HOME;
  const port = Number(
    new URL(expectSuccess(await defaultInstance.runPenstockCli(["ui", "--no-open"])).origin).port,
  );
  await defaultInstance.dispose();
  expect(port === 7433 || port >= 32768, `port ${port}`).toBe(true);
});

// Only root can start a client as another OS user.
test.runIf(process.getuid?.() === 0).each(["127.0.0.1", "[::1]"])(
  "on %s, a sign-in link is rejected for another OS user",
  async (host) => {
    const { url } = await startBroker("--listen", `${host}:0`);
    const token = await createLinkToken("ui", "--no-open");
    const script = `const { request } = require("node:http"); process.setuid(65534);
      request("${url}/api/session/link", { method: "POST", headers: { "content-type": "application/json" } },
        (response) => response.pipe(process.stdout)).end('{"token":"${token}"}')`;
    expect(
      JSON.parse(await runChecked([process.execPath, "--input-type=commonjs", "-e", script])).error,
    ).toBe("forbidden");
    expectSuccess(await new ConsoleClient(url).signIn("link", { token }));
  },
);

test("a non-loopback address is rejected without TLS", async () => {
  expect(await penstock.runPenstockCli(["serve", "--listen", "0.0.0.0:0"])).toMatchObject({
    error: "usage",
    message: expect.stringContaining("needs TLS"),
  });
});

test("a TLS key that does not match the certificate is rejected", async () => {
  const { valid, client } = certificates;
  const flags = ["--tls-certificate", valid.certificate, "--tls-key", client.key];
  expect((await penstock.runPenstockCli(["serve", "--listen", "0", ...flags])).error).toBe(
    "invalid_input",
  );
});

test("a port that another broker listens on is rejected, not shared", async () => {
  const { url } = await startBroker("--listen", "127.0.0.1:0");
  const otherInstance = new Penstock();
  const failure = await otherInstance.runPenstockCli(["serve", "--listen", new URL(url).host]);
  await otherInstance.dispose();
  expect(failure.message).toContain("in use");
});

test("with a certificate it serves TLS, and cancels a call when its client disconnects", async () => {
  const { certificate, key } = certificates.valid;
  const { url } = await startBroker(
    "--listen",
    "127.0.0.1:0",
    "--tls-certificate",
    certificate,
    "--tls-key",
    key,
  );
  expect(url).toMatch(/^https:\/\/127\.0\.0\.1:\d+$/);
  const consoleClient = Object.assign(new ConsoleClient(url), {
    ca: readFileSync(certificates.ca),
  });
  const { response } = expectSuccess(
    await consoleClient.signIn("link", { token: await createLinkToken("ui", "--no-open") }),
  );
  expect(response.headers["set-cookie"][0]).toMatch(/^__Host-.*; Secure$/);
  expectSuccess(await consoleClient.post("call/users.me", {}, { origin: url }));
  await expect(sendHttpRequest(url.replace("https", "http"))).rejects.toThrow();

  expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace, "--name", "main"]));
  const headers = { ...consoleClient.headers, "content-type": "application/json" };
  const pendingRequest = request(`${url}/api/workspace/main/shell`, {
    method: "POST",
    headers,
    ca: consoleClient.ca,
  });
  pendingRequest
    .on("error", () => {})
    .end(JSON.stringify({ command: "touch started; sleep 600", timeout: 600 }));
  await waitUntil("the command to start", () => existsSync(join(penstock.workspace, "started")));
  pendingRequest.socket!.end();
  await waitUntil(
    "the call to be cancelled",
    async () => (await consoleClient.callOperation("audit", { outcome: "cancelled" })).count,
  );
});

test("behind a proxy it uses the public URL and the client address from X-Forwarded-For", async () => {
  const port = await findFreePort();
  const origin = "https://data.example.test";
  await startBroker("--listen", `127.0.0.1:${port}`, "--behind-tls-proxy", "--public-url", origin);
  const invitation = expectSuccess(await penstock.runPenstockCli(["users", "add", "remote"]));
  expect(invitation.url.startsWith(`${origin}/invitation#`)).toBe(true);

  const createProxiedClient = (address: string) =>
    Object.assign(new ConsoleClient(`http://127.0.0.1:${port}`), {
      headers: { host: "data.example.test", origin, "x-forwarded-for": address },
    });
  expectSuccess(
    await createProxiedClient("192.0.2.1").signIn("accept", {
      token: await createLinkToken("users", "invite", "remote"),
      password: consolePassword,
    }),
  );
  for (let i = 0; i < 5; i++) {
    await createProxiedClient(`198.51.100.${i}, 192.0.2.2`).signIn("password", {
      name: "remote",
      password: "wrong",
    });
  }
  const validCredentials = { name: "remote", password: consolePassword };
  expect((await createProxiedClient("192.0.2.2").signIn("password", validCredentials)).error).toBe(
    "too_many_attempts",
  );
  const consoleClient = createProxiedClient("192.0.2.1");
  expectSuccess(await consoleClient.signIn("password", validCredentials));
  expect(
    (await consoleClient.post("call/users.me", {}, { host: "other.example.test" })).error,
  ).toBe("forbidden");
  expect(
    (await consoleClient.post("call/users.me", {}, { origin: "http://data.example.test" })).error,
  ).toBe("forbidden");
});

test("MCP authentication failures are audited, with a rate limit", async () => {
  const port = await findFreePort();
  const origin = "https://data.example.test";
  await startBroker("--listen", `127.0.0.1:${port}`, "--behind-tls-proxy", "--public-url", origin);
  for (let i = 0; i < 60; i++) {
    const headers = { authorization: "Bearer mistaken", "x-forwarded-for": `192.0.2.${i >> 1}` };
    expect((await fetch(`http://127.0.0.1:${port}/mcp`, { headers })).status).toBe(401);
  }
  const { records } = expectSuccess(
    await penstock.runPenstockCli(["audit", "--outcome", "auth_failed"]),
  );
  const mcpRecords = records.filter((record) => record.door === "mcp").reverse();
  expect(mcpRecords.map((record) => record.detail)).toEqual(
    Array.from({ length: 20 }, (_, i) => `wrong token from 192.0.2.${i}`),
  );
  expect(JSON.stringify(records)).not.toContain("mistaken");
});

test("`penstock ui` passes its link to xdg-open, except with --no-open", async () => {
  const openedUrlsPath = join(penstock.root, "opened");
  writeFileSync(join(penstock.root, "xdg-open"), `#!/bin/sh\necho "$1" >>${openedUrlsPath}\n`, {
    mode: 0o755,
  });
  const env = { PATH: `${penstock.root}:/usr/bin:/bin`, WAYLAND_DISPLAY: "unused" };
  expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"], { env }));
  const { url } = expectSuccess(await penstock.runPenstockCli(["ui"], { env }));
  expect(await waitUntil("the browser", () => readFileSync(openedUrlsPath, "utf8"))).toBe(
    `${url}\n`,
  );
});
