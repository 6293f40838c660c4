import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buildDirectory, type Penstock } from "../../tests/support/penstock.ts";

export type McpCommand = { command: string[]; env: Record<string, string> };

export const buildPenstockMcpCommand = ({ env }: Penstock): McpCommand => ({
  command: [join(buildDirectory, "bin/penstock"), "mcp", "--workspace", "main"],
  env,
});

/**
 * Starts a stdio server with a minimal sequential client, so that the server dominates the timing.
 */
export async function startMcp({ command: [program, ...args], env }: McpCommand) {
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const sendMessage = (message: object) =>
    child.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  let id = 0;

  async function sendRequest(method: string, params: object) {
    sendMessage({ id: ++id, method, params });
    for (;;) {
      const { value, done } = await lines.next();
      if (done) throw new Error(`${program} closed stdout before responding to ${method}`);
      const response = JSON.parse(value);
      if (response.id !== id) continue;
      if (response.error || response.result.isError) throw new Error(`${program}: ${value}`);
      return response.result;
    }
  }

  const clientInfo = { name: "bench", version: "1" };
  await sendRequest("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  sendMessage({ method: "notifications/initialized" });
  return {
    callTool: (name: string, args: object) => sendRequest("tools/call", { name, arguments: args }),
    async dispose() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

export type McpServer = Awaited<ReturnType<typeof startMcp>>;
