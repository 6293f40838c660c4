import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp, startRawMcp, buildToolCall } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";

let penstock: Penstock;
beforeAll(async () => void (penstock = await Penstock.create()));
afterAll(() => penstock.dispose());

const buildPing = (id: unknown) => ({ jsonrpc: "2.0", id, method: "ping" });
const workspaceFileExists = (path: string) => existsSync(join(penstock.workspace, path));

test("the tool list is small, flat and annotated", async () => {
  const mcp = await connectMcp(penstock);
  const { tools } = await mcp.client.listTools();
  expect(JSON.stringify(tools).length).toBeLessThan(7000);
  expect(tools[0].name).toBe("connections_list");
  for (const tool of tools) {
    expect(Object.keys(tool.annotations!)).toHaveLength(4);
    // A tool with no registered operation would fail with "no such operation" for any arguments.
    const operation = (tool.inputSchema.properties as any).operation?.enum[0];
    const { message = "" } = await mcp.callTool(tool.name, { context: "why", operation });
    expect(message, tool.name).not.toMatch(/no such operation|context/);
  }
  expect(await mcp.callTool("read_file", { file: "README.md" })).toMatchObject({
    error: "usage",
    next_actions: ["Use: path, offset, limit."],
  });
  await mcp.close();
});

describe("stdio", () => {
  test("invalid messages get JSON-RPC errors, and the server keeps running", async () => {
    const server = startRawMcp(penstock);
    const buildVersionedParams = (version: string) => ({
      _meta: {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
      },
    });
    const cases: [unknown, unknown, number][] = [
      ["{not json", null, -32700],
      ["[".repeat(100_000), null, -32700],
      ["7", null, -32600],
      ["[]", null, -32600],
      [{ id: 1, method: "ping" }, 1, -32600],
      [buildPing(null), null, -32600],
      [buildPing(1.5), null, -32600],
      [{ ...buildPing(2), params: [] }, 2, -32602],
      [{ ...buildPing(3), method: "prompts/list" }, 3, -32601],
      [{ ...buildPing(4), params: buildVersionedParams("2026-07-28") }, 4, -32601],
      [{ ...buildPing(5), params: buildVersionedParams("2099-01-01") }, 5, -32022],
      [buildToolCall("six", "nothing"), "six", -32602],
      [buildToolCall(7, "db", ["x"]), 7, -32602],
      [buildToolCall(8, "write_file", { path: "x", content: "x".repeat(9 << 20) }), null, -32600],
    ];
    for (const [message, id, code] of cases) {
      expect(await server.sendRequest(message)).toMatchObject({ id, error: { code } });
    }
    expect(await server.sendRequest(buildPing(0))).toEqual({ jsonrpc: "2.0", id: 0, result: {} });
    const batch = await server.sendRequest([
      buildPing("a"),
      { jsonrpc: "2.0", method: "x" },
      buildToolCall(9, "connections_list"),
    ]);
    expect(batch.map((response: any) => response.id)).toEqual(["a", 9]);
    server.child.stdin.end();
    expect(await server.exited).toEqual([0, null]);
  });

  test("calls run concurrently, and a cancelled call gets no response", async () => {
    const server = startRawMcp(penstock);
    const cancelNotification = {
      jsonrpc: "2.0",
      method: "notifications/cancelled",
      params: { requestId: 1 },
    };
    const buildShellCall = (id: number, command: string) =>
      buildToolCall(id, "workspace_shell", { command, timeout: 150 });
    const messages = [
      buildShellCall(1, "sleep 300"),
      cancelNotification,
      buildShellCall(2, "touch two; until [ -e three ]; do sleep 0.1; done"),
      buildShellCall(3, "touch three; until [ -e two ]; do sleep 0.1; done"),
      ...Array.from({ length: 40 }, (_, index) => buildToolCall(index + 4, "connections_list")),
    ];
    server.sendMessage(messages.map((line) => JSON.stringify(line)).join("\n"));
    await waitUntil("42 responses", () => server.responses.length === 42);
    server.child.stdin.end();
    await server.exited;
    expect(server.responses.filter(({ id, result }) => id === 1 || result.isError)).toEqual([]);
  });

  test("killing the broker fails the pending call, and the next call starts a new broker", async () => {
    const server = startRawMcp(penstock);
    server.sendMessage(
      buildToolCall("open", "workspace_shell", { command: "touch began; sleep 300", timeout: 300 }),
    );
    await waitUntil("the command", () => workspaceFileExists("began"));
    process.kill(await getBrokerPid(penstock), "SIGKILL");
    expect(await server.readResponse()).toMatchObject({ id: "open", error: { code: -32603 } });
    expect((await server.sendRequest(buildToolCall(2, "connections_list"))).result.isError).toBe(
      false,
    );
    server.child.stdin.end();
    await server.exited;
  });

  test("an unknown workspace is reported on standard error", async () => {
    const result = await penstock.startProgram("penstock", ["mcp", "--workspace", "absent"]).result;
    expect(result).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("absent"),
    });
  });

  test.each(["claude-code", "claude-desktop", "cursor", "vscode"])(
    "the snippet for %s connects",
    async (host) => {
      const config = JSON.parse(
        expectSuccess(await penstock.runPenstockCli(["mcp", "config", host])).snippet,
      );
      const server = config[host === "vscode" ? "servers" : "mcpServers"].penstock;
      const client = new Client({ name: "tests", version: "1" });
      await client.connect(new StdioClientTransport(server));
      const result: any = await client.callTool({
        name: "read_file",
        arguments: { path: "README.md" },
      });
      expect(result.structuredContent.content).toBe(penstock.readFile("README.md"));
      await client.close();
    },
  );
});

describe("HTTP", () => {
  let tokenInfo: any;
  beforeAll(
    async () =>
      void (tokenInfo = expectSuccess(await penstock.runPenstockCli(["tokens", "create"]))),
  );

  function sendHttpMessage(body: unknown, headers = {}, method = "POST") {
    const defaults = {
      Authorization: `Bearer ${tokenInfo.token}`,
      "Content-Type": "application/json",
    };
    const httpRequest = request(tokenInfo.url, {
      method,
      agent: false,
      headers: { ...defaults, ...headers },
    });
    return httpRequest
      .on("error", () => {})
      .end(typeof body === "string" ? body : JSON.stringify(body));
  }
  async function fetchStatus(...args: Parameters<typeof sendHttpMessage>) {
    const [response] = await once(sendHttpMessage(...args), "response");
    return response.resume().statusCode;
  }

  test("requires a token, an allowed Host and Origin, and a valid message", async () => {
    expect(await fetchStatus(buildPing(1), { Authorization: "" })).toBe(401);
    expect(await fetchStatus(buildPing(1), { Authorization: `Bearer ${tokenInfo.token}x` })).toBe(
      401,
    );
    expect(await fetchStatus(buildPing(1), { Origin: "https://other.example" })).toBe(403);
    expect(await fetchStatus(buildPing(1), { Host: "other.example" })).toBe(403);
    expect(await fetchStatus(buildPing(1), { "Content-Type": "text/plain" })).toBe(415);
    expect(await fetchStatus(buildPing(1), { "MCP-Protocol-Version": "1999-01-01" })).toBe(400);
    expect(await fetchStatus("", {}, "GET")).toBe(405);
    expect(await fetchStatus("{")).toBe(400);
    expect(await fetchStatus("{", { "Content-Length": String(9 << 20) })).toBe(413);
    expect(await fetchStatus({ jsonrpc: "2.0", method: "notifications/initialized" })).toBe(202);
    expect(await fetchStatus(buildPing(1))).toBe(200);
  });

  test("a legacy call continues after a disconnect and after a cancellation from another session", async () => {
    const command = "touch waiting; until [ -e go ]; do sleep 0.1; done; touch finished";
    const pendingRequest = sendHttpMessage(
      buildToolCall(1, "workspace_shell", { command, timeout: 150 }),
      {
        "Mcp-Session-Id": "a",
      },
    );
    await waitUntil("the command", () => workspaceFileExists("waiting"));
    pendingRequest.destroy();
    const cancelNotification = {
      jsonrpc: "2.0",
      method: "notifications/cancelled",
      params: { requestId: 1 },
    };
    expect(await fetchStatus(cancelNotification, { "Mcp-Session-Id": "b" })).toBe(202);
    penstock.writeFile("go", "");
    await waitUntil("the command to complete", () => workspaceFileExists("finished"));
  });

  test("the snippet contains the URL and no token", async () => {
    const { snippet } = expectSuccess(
      await penstock.runPenstockCli(["mcp", "config", "codex", "--http"]),
    );
    expect(snippet).toContain(`url = "${tokenInfo.url}"\nbearer_token_env_var = "PENSTOCK_TOKEN"`);
    expect((await penstock.runPenstockCli(["mcp", "config", "emacs"])).message).toContain(
      "claude-code",
    );
  });

  test("a token is stored hashed, persists across a restart, and can be revoked", async () => {
    await penstock.runPenstockCli(["stop"]);
    const files = readdirSync(penstock.home, { recursive: true, withFileTypes: true });
    for (const file of files.filter((entry) => entry.isFile())) {
      expect(readFileSync(join(file.parentPath, file.name)).includes(tokenInfo.token)).toBe(false);
    }
    await penstock.runPenstockCli(["status"]);
    // The URL is read again, because another test's broker may have bound the previous port.
    const tokenList = expectSuccess(await penstock.runPenstockCli(["tokens", "list"]));
    tokenInfo.url = tokenList.url;
    expect(tokenList.tokens).toMatchObject([
      { id: tokenInfo.id, workspace: "main", last_used_at: expect.any(String) },
    ]);
    expect(await fetchStatus(buildPing(1))).toBe(200);
    expectSuccess(await penstock.runPenstockCli(["tokens", "revoke", tokenInfo.id]));
    expect(await fetchStatus(buildPing(1))).toBe(401);
  });
});

describe("files", () => {
  test("read_file paginates by line count and by size without losing content", async () => {
    const mcp = await connectMcp(penstock);
    const content = Array.from({ length: 3000 }, (_, line) => `${line} ${"é".repeat(20)}`).join(
      "\n",
    );
    expectSuccess(await mcp.callTool("write_file", { path: "/workspace/new/long.txt", content }));
    let receivedText = "";
    for (let offset = 0; offset !== undefined;) {
      const page = expectSuccess(await mcp.callTool("read_file", { path: "new/long.txt", offset }));
      expect(page.content.length).toBeLessThan(30_000);
      receivedText += page.content;
      offset = page.next_offset;
    }
    expect(receivedText).toBe(content);
    const twoLinePage = await mcp.callTool("read_file", {
      path: "new/long.txt",
      offset: 10,
      limit: 2,
    });
    expect(twoLinePage).toMatchObject({
      content: expect.stringMatching(/^10 é+\n11 é+\n$/),
      next_offset: 12,
    });

    const longLinePage = await mcp.callTool("read_file", {
      path: penstock.writeFile("wide.txt", "é".repeat(50_000) + "\nb"),
    });
    expect(longLinePage).toMatchObject({
      truncated: true,
      next_offset: 1,
      warnings: [expect.stringContaining("is truncated after")],
    });
    const binaryResult = await mcp.callTool("read_file", {
      path: penstock.writeFile("a.bin", "a\0b"),
    });
    expect(binaryResult.message).toContain("not a text file");
    await mcp.close();
  });
});
