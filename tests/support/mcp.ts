import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect } from "vitest";
import { buildDirectory, expectSuccess, type Penstock } from "./penstock.ts";
import { waitUntil } from "./processes.ts";

export type McpClientMode = { transport: "stdio" | "http"; family: "legacy" | "modern" };

export const mcpClientModes: McpClientMode[] = [
  { transport: "stdio", family: "legacy" },
  { transport: "stdio", family: "modern" },
  { transport: "http", family: "legacy" },
  { transport: "http", family: "modern" },
];

const serverCommand = {
  command: join(buildDirectory, "bin/penstock"),
  args: ["mcp", "--workspace", "main"],
};

async function createHttpTransport(penstock: Penstock) {
  const { url, token } = expectSuccess(
    await penstock.runPenstockCli(["tokens", "create", "--workspace", "main"]),
  );
  const headers = { Authorization: `Bearer ${token}` };
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
}

/** Connects the official MCP client to the workspace "main". */
export async function connectMcp(
  penstock: Penstock,
  { transport, family }: McpClientMode = mcpClientModes[0],
) {
  const client = new Client(
    { name: "tests", version: "1" },
    family === "modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {},
  );
  await client.connect(
    transport === "http"
      ? await createHttpTransport(penstock)
      : new StdioClientTransport({ ...serverCommand, env: penstock.env }),
  );
  /** Returns the tool's envelope, after asserting that its text and structured forms are equal. */
  async function callTool(name: string, args: Record<string, unknown> = {}, options = {}) {
    const result: any = await client.callTool(
      { name, arguments: args },
      { timeout: 170_000, ...options },
    );
    const envelope = JSON.parse(result.content[0].text);
    expect(result.structuredContent).toEqual(envelope);
    expect(result.isError).toBe(!envelope.success);
    return envelope;
  }
  const runShell = (command: string) => callTool("workspace_shell", { command, timeout: 150 });
  return { client, callTool, runShell, close: () => client.close() };
}

export type McpClient = Awaited<ReturnType<typeof connectMcp>>;

/** Starts `penstock mcp`, for tests that write raw JSON-RPC lines. */
export function startRawMcp(penstock: Penstock, command = serverCommand.command) {
  const child = spawn(command, serverCommand.args, { env: penstock.env });
  const exited = once(child, "exit");
  // A test may kill the server before it has read all of a rejected message.
  child.stdin.on("error", () => {});
  const responses: any[] = [];
  createInterface({ input: child.stdout }).on("line", (line) => responses.push(JSON.parse(line)));
  const sendMessage = (message: unknown) =>
    child.stdin.write((typeof message === "string" ? message : JSON.stringify(message)) + "\n");
  const readResponse = () => waitUntil("a response", () => responses.shift());
  const sendRequest = (message: unknown) => (sendMessage(message), readResponse());
  return { child, exited, responses, sendMessage, readResponse, sendRequest };
}

export const buildToolCall = (id: string | number, name: string, args: object = {}) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name, arguments: args },
});
