import { existsSync } from "node:fs";
import { join } from "node:path";
import { sendHttpRequest } from "../support/console.ts";
import { buildToolCall } from "../support/mcp.ts";
import { expectSuccess, type Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";

export const runOperator = async (penstock: Penstock, ...args: string[]) =>
  expectSuccess(await penstock.runPenstockCli(args));

/** Returns the audit records that match `flags`, newest first. */
export const findAuditRecords = async (penstock: Penstock, ...flags: string[]): Promise<any[]> =>
  (await runOperator(penstock, "audit", "--limit", "1000", ...flags)).records;

export const waitForFile = (directory: string, name: string) =>
  waitUntil(name, () => existsSync(join(directory, name)));

/** Calls `tool` over HTTP. Returns its envelope, or `{ status }` if the HTTP status is not 200. */
export async function callWithToken({ url, token }: any, tool: string, args: object = {}) {
  const { status, body } = await sendHttpRequest(url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(buildToolCall(1, tool, args)),
  });
  return status === 200 ? JSON.parse(body).result.structuredContent : { status };
}
