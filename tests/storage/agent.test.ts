// Tests storage connections through MCP, together with a database connection.
import { afterAll, beforeAll, expect, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { Minio } from "../support/servers/minio.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { disableCloudMetadataEnv, writeGrantFlags } from "../support/storage-suite.ts";
import { buildWorkbookParts, createZip } from "../support/workbook.ts";

let minio: Minio;
let postgres: Postgres;
let penstock: Penstock;
let mcp: McpClient;

const callStorageTool = (operation: string, path?: string, extraArguments = {}) =>
  mcp.callTool("storage", { operation, connection_id: "lake", path, ...extraArguments });
const runConnectionCommand = async (args: string) =>
  expectSuccess(JSON.parse((await mcp.runShell(`connection ${args} --json`)).stdout));

beforeAll(async () => {
  [minio, postgres, penstock] = await Promise.all([
    Minio.start(),
    Postgres.create(),
    Penstock.create(disableCloudMetadataEnv),
  ]);
  await postgres.runSql(`CREATE TABLE sale (region text, amount numeric(8, 2));
    INSERT INTO sale VALUES ('north', 70.25), ('north', 40), ('south', 19.99)`);
  await minio.put(
    "plans/targets 2031.xlsx",
    createZip(
      buildWorkbookParts({
        Targets: [
          ["region", "target"],
          ["north", 100],
          ["south", 50],
        ],
        Notes: [["note"], ["draft"]],
      }),
    ),
  );
  await penstock.addConnection("lake", "s3", minio.settings, minio.secret, writeGrantFlags);
  await penstock.addConnection("shop", "pg", postgres.getSettings(), postgres.password);
  mcp = await connectMcp(penstock);
});
afterAll(async () => {
  await mcp?.close();
  await Promise.all([penstock.dispose(), minio.stop(), postgres.dispose()]);
});

test("joins a workbook from S3 with PostgreSQL, and uploads the result as CSV", async () => {
  const [file] = expectSuccess(await callStorageTool("list", "plans")).data;
  const { destination } = await runConnectionCommand(`download lake --remote-path '${file.path}'`);
  const runQueryFile = async (name: string, stem: string, content: string) => {
    const path = `connections/${name}/queries/${stem}.sql`;
    expectSuccess(await mcp.callTool("write_file", { path, content }));
    return runConnectionCommand(`query ${name} --file ${path}`);
  };
  const sales = await runQueryFile(
    "shop",
    "sales",
    "SELECT region, sum(amount) AS sold FROM sale GROUP BY 1",
  );
  await runQueryFile(
    "DUCKDB",
    "gap",
    `COPY (SELECT region, sold, sold >= target AS met
    FROM '${destination}' JOIN ${sales.relation_name} USING (region) ORDER BY region)
    TO '/workspace/data/downloads/gap.csv'`,
  );
  await runConnectionCommand(
    "upload lake --local-path data/downloads/gap.csv --remote-path results/",
  );
  expect(String(await minio.get("results/gap.csv"))).toBe(
    "region,sold,met\nnorth,110.25,true\nsouth,19.99,false\n",
  );
});

test("a query selects a workbook's sheet", async () => {
  expect(await penstock.queryRows("lake", { path: "plans/*.xlsx", sheet: "Notes" })).toEqual([
    { note: "draft" },
  ]);
});

test("the storage tool returns metadata, and limits the bytes that it reads", async () => {
  await minio.put("long.txt", "é".repeat(20_000));
  await minio.put("short.bin", Buffer.from([0, 255]));
  expect(expectSuccess(await callStorageTool("metadata", "long.txt"))).toMatchObject({
    type: "file",
    size: 40_000,
  });
  expect(expectSuccess(await callStorageTool("read", "long.txt"))).toMatchObject({
    bytes: 16_384,
    truncated: true,
  });
  expect(expectSuccess(await callStorageTool("read", "long.txt", { limit: 5 })).content).toBe("éé");
  expect(expectSuccess(await callStorageTool("read", "short.bin"))).toMatchObject({
    encoding: "base64",
    content: "AP8=",
    truncated: false,
  });
  expect((await callStorageTool("read", "none")).error).toBe("file_not_found");
  expect((await callStorageTool("read")).error).toBe("usage");
  // Each operation checks only the range arguments that it uses.
  expectSuccess(await callStorageTool("metadata", "long.txt", { limit: 0, offset: -1 }));
  expectSuccess(await callStorageTool("read", "long.txt", { offset: -1 }));
  expect((await callStorageTool("read", "long.txt", { limit: 262_145 })).error).toBe("usage");
  expect((await callStorageTool("list", "", { offset: -1 })).error).toBe("usage");
  expect((await callStorageTool("list", "", { limit: 0 })).message).toContain("from 1 to 10000");
  expect((await callStorageTool("list", "", { connection_id: "shop" })).error).toBe(
    "capability_denied",
  );
});
