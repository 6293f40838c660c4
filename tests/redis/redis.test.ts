import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { RedisServer } from "../support/servers/redis.ts";

let server: RedisServer;
let penstock: Penstock;

const runCommand = (command: unknown[], flags: string[] = [], name = "cache") =>
  penstock.runQuery(name, { command }, flags);
const queryRows = (command: unknown[], flags: string[] = [], name = "cache") =>
  penstock.queryRows(name, { command }, flags);
const buildLoopScript = (count: number, call: string) =>
  `EVAL "for i=1,${count} do redis.call(${call}) end" 0`;

beforeAll(async () => {
  server = await RedisServer.start({ flags: ["--enable-debug-command", "local"] });
  await server.runCommands(
    [
      "SET greeting żółw",
      "SET brief x EX 100000",
      "HSET user:1 name Ada city London",
      "RPUSH jobs a b c",
      "SADD tags red",
      "ZADD board 0.1 ann 2 bo inf cy",
      "SELECT 1",
      buildLoopScript(50_000, "'SET', 'session:' .. i, i"),
      "SET needle found",
      buildLoopScript(30_000, "'RPUSH', 'long', i"),
      buildLoopScript(5000, "'HSET', 'wide', 'f' .. i, i"),
      "SELECT 2",
      'SET "k\\xff\\x00" "\\x80\\x81"',
      "SET plain 1",
      "SET '\\x6869' lookalike",
      "SELECT 3",
      buildLoopScript(40, "'HSET', 'user:' .. i .. ':profile', 'n', i"),
      buildLoopScript(26, "'SET', 'name:' .. string.char(96 + i) .. 'x', i"),
      "RPUSH queue:mail a",
    ].join("\n"),
  );
  penstock = await Penstock.create();
  await penstock.addConnection("cache", "valkey", server.settings, server.password);
  for (const [index, name] of ["large", "binary", "shaped"].entries()) {
    const url = `redis://127.0.0.1:${server.port}/${index + 1}`;
    await penstock.addConnection(name, "redis", {}, server.password, ["--url", url]);
  }
});
afterAll(async () => {
  await penstock?.dispose();
  await server?.stop();
});

test.each([
  ["get greeting", [{ key: "greeting", value: "żółw" }]],
  [
    "MGET absent brief",
    [
      { key: "absent", value: null },
      { key: "brief", value: "x" },
    ],
  ],
  ["HGET user:1 name", [{ key: "user:1", field: "name", value: "Ada" }]],
  [
    "LRANGE jobs 1 -1",
    [
      { position: 0, value: "b" },
      { position: 1, value: "c" },
    ],
  ],
  ["ZRANGE board 0 0", [{ member: "ann" }]],
  ["ZRANGE board 0 0 withscores", [{ member: "ann", score: 0.1 }]],
  ["TYPE jobs", [{ key: "jobs", type: "list" }]],
  ["TTL jobs", [{ key: "jobs", ttl: -1 }]],
  [
    "PTTL brief",
    [{ key: "brief", pttl: expect.toSatisfy((remainingMillis) => remainingMillis > 1e7) }],
  ],
  ["EXISTS jobs tags absent", [{ count: 2 }]],
  ["DBSIZE", [{ count: 6 }]],
  ["SCAN 0 TYPE set", [{ key: "tags" }]],
  ["HSCAN user:1 0 MATCH c*", [{ field: "city", value: "London" }]],
  ["HSCAN user:1 0 NOVALUES", [{ field: "name" }, { field: "city" }]],
  ["SSCAN tags 0", [{ member: "red" }]],
  ["ZSCAN board 0 MATCH cy", [{ member: "cy", score: "Infinity" }]],
  ["INFO cluster", [{ section: "Cluster", name: "cluster_enabled", value: "0" }]],
])("%s becomes a relation", async (line, expected) => {
  expect(await queryRows(line.split(" "))).toEqual(expected);
});

test("an empty reply keeps its typed columns", async () => {
  expect(await runCommand(["ZSCAN", "absent", 0])).toMatchObject({
    row_count: 0,
    preview: "[]",
    columns: [
      { name: "member", type: "VARCHAR" },
      { name: "score", type: "DOUBLE" },
    ],
  });
});

test("sends no command outside the allowlist", async () => {
  const initialDigest = await server.runCommands("DEBUG DIGEST");
  await server.runCommands("CONFIG RESETSTAT");
  for (const query of [
    ...["GETDEL greeting", "GETEX greeting EX 1", "SORT jobs ALPHA STORE out", "EVAL return 0"],
    ...["SET a b", "FLUSHALL", "KEYS *", "SELECT 1", "CONFIG GET requirepass", "MONITOR"],
    "GET greeting\r\nDEL greeting",
    { command: ["GET greeting\r\nDEL", "greeting"] },
    { command: ["{{ verb }}", "greeting"], params: { verb: "DEL" } },
  ]) {
    expect((await penstock.runQuery("cache", query)).error, String(query)).toBe(
      "read_only_violation",
    );
  }
  const key = "greeting\r\nDEL greeting";
  expect(await queryRows(["GET", key])).toEqual([{ key, value: null }]);
  const usedCommands = (await server.runCommands("INFO commandstats")).match(
    /(?<=cmdstat_)[^:]+/g,
  )!;
  expect(
    usedCommands.filter((name) => !/^(auth|config\|resetstat|command\|docs)$/.test(name)),
  ).toEqual(["get"]);
  expect(await server.runCommands("DEBUG DIGEST")).toBe(initialDigest);
});

test("a scan continues past empty pages until the cursor is 0", async () => {
  expect(await queryRows(["SCAN", "0", "MATCH", "needle"], [], "large")).toEqual([
    { key: "needle" },
  ]);
  const { relation_name, row_count } = expectSuccess(await runCommand(["SCAN", "0"], [], "large"));
  expect(row_count).toBe(50_003);
  const distinctSql = `SELECT count(DISTINCT key) AS n FROM ${relation_name}`;
  expect(await penstock.queryRows("DUCKDB", distinctSql)).toEqual([{ n: 50_003 }]);
  expect((await runCommand(["HSCAN", "wide", "0", "COUNT", 7], [], "large")).row_count).toBe(5000);
  expect((await runCommand(["HSCAN", "wide", "5"], [], "large")).warnings.join()).toMatch(
    /incomplete/,
  );
});

test("a long reply keeps its order", async () => {
  const { relation_name } = expectSuccess(await runCommand(["LRANGE", "long", 0, -1], [], "large"));
  const checkSql = `SELECT count(*) AS n FROM ${relation_name} WHERE value::INT = position + 1`;
  expect(await penstock.queryRows("DUCKDB", checkSql)).toEqual([{ n: 30_000 }]);
});

test("binary keys and values are reversibly hex-encoded with a warning, and text is unchanged", async () => {
  const scan = expectSuccess(await runCommand(["SCAN", "0"], ["--include-results"], "binary"));
  const keys = JSON.parse(scan.data).map((row) => row.key);
  expect(keys.sort()).toEqual(["\\x5c7836383639", "\\x6bff00", "plain"]);
  expect(scan.warnings.join()).toMatch(/binary.*hex/);
  const expected = [{ key: "\\x6bff00", value: "\\x8081" }];
  expect(await queryRows(["GET", { $bytes: "6bff00" }], [], "binary")).toEqual(expected);
  expect(await penstock.queryRows("binary", 'GET "k\\xff\\x00"')).toEqual(expected);
});

test("a parameter is never split, and a list expands to several arguments", async () => {
  const params = ["--params-json", JSON.stringify({ id: "1 x", more: ["greeting", 7] })];
  expect(
    (await queryRows(["MGET", "user:{{ id }}", "{{more}}"], params)).map((row) => row.key),
  ).toEqual(["user:1 x", "greeting", "7"]);
  const file = penstock.writeFile(
    "name.yaml",
    "command: [HGET, 'user:{{ id }}', name]\nparams: {id: 1}",
  );
  expect((await penstock.runConnectionCli(["query", "cache", "--file", file])).preview).toContain(
    "Ada",
  );
});

test.each([
  [["GET", "{{ id }}"], "invalid_input", /"id"/],
  [["HSCAN", "user:1"], "invalid_input", /too few/],
  [[], "invalid_input", /empty/],
  [["GET", null], "invalid_input", /argument/],
  [["GET", "jobs"], "query_failed", /WRONGTYPE/],
  [["SCAN", "x"], "query_failed", /cursor/],
])("%j fails with a descriptive error", async (command, error, message) => {
  expect(await runCommand(command)).toMatchObject({
    error,
    message: expect.stringMatching(message),
  });
});

test("describe samples the keys into patterns, without KEYS", async () => {
  const listTables = async (name: string, index: string) =>
    expectSuccess(await penstock.runConnectionCli(["describe", name, "--database", index])).tables;
  expect((await penstock.runConnectionCli(["describe", "shaped"])).databases).toEqual(["3"]);
  expect(await listTables("shaped", "3")).toMatchObject([
    { name: "db3.name:*", kind: "string", row_estimate: 26 },
    { name: "db3.queue:mail", kind: "list", row_estimate: 1 },
    { name: "db3.user:*:profile", kind: "hash", row_estimate: 40 },
  ]);
  const sessions = (await listTables("large", "1")).find((table) => table.name === "db1.session:*");
  expect(sessions.row_estimate).toBeGreaterThan(49_900);
  expect(sessions.comment).toContain("of 10000 sampled");
  expect(await server.runCommands("INFO commandstats")).not.toContain("cmdstat_keys");
});

test("a sample that ends within a page of long keys has the correct types", async () => {
  const paddedKeyExpression = "'long:' .. i .. ':' .. string.rep('x', 4000)";
  await server.runCommands(
    `SELECT 4\n${buildLoopScript(11_000, `'SADD', ${paddedKeyExpression}, 1`)}`,
  );
  await penstock.addConnection(
    "padded",
    "redis",
    { ...server.settings, database: 4 },
    server.password,
  );
  const { tables } = expectSuccess(
    await penstock.runConnectionCli(["describe", "padded", "--database", "4"]),
  );
  expect(tables).toMatchObject([{ name: "db4.long:*:*", kind: "set", row_estimate: 11_000 }]);
  await server.runCommands("SELECT 4\nFLUSHDB");
});

test("an ACL user with the documented permissions can test, describe and query", async () => {
  await server.runCommands("ACL SETUSER reader on >reader-Secret ~user:* -@all +@read +select");
  const settings = { ...server.settings, user: "reader", database: 3 };
  await penstock.addConnection("narrow", "redis", settings, "reader-Secret");
  expect(expectSuccess(await penstock.runConnectionCli(["test", "narrow"])).message).toContain(
    "as reader",
  );
  const { tables } = expectSuccess(
    await penstock.runConnectionCli(["describe", "narrow", "--database", "3"]),
  );
  expect(tables.map((table) => table.name)).toEqual(["db3.user:*:profile"]);
  expect(await queryRows(["HSCAN", "user:2:profile", 0], [], "narrow")).toEqual([
    { field: "n", value: "2" },
  ]);
  expect((await runCommand(["GET", "name:ax"], [], "narrow")).message).toContain("NOPERM");
});

test("handles duplicate elements, a repeated cursor, a missing reply and a truncated reply", async () => {
  const formatScanPage = (cursor: string, key: string) =>
    `*2\r\n$1\r\n${cursor}\r\n*1\r\n$1\r\n${key}\r\n`;
  const fake = createServer((socket) => {
    socket.on("error", () => {});
    socket.on("data", (bytes) => {
      const commandParts = bytes.toString().split("\r\n");
      if (commandParts.includes("repeats"))
        socket.write(formatScanPage(commandParts[4] === "0" ? "7" : "0", "k"));
      else if (commandParts.includes("endless")) socket.write(formatScanPage("7", "k"));
      else if (commandParts.includes("cut")) socket.end("*3\r\n$1\r\na\r\n");
      else if (!commandParts.includes("silent")) socket.write(":0\r\n");
    });
  }).listen(0, "127.0.0.1");
  await once(fake, "listening");
  try {
    await penstock.addConnection("fake", "redis", {
      host: "127.0.0.1",
      port: (fake.address() as AddressInfo).port,
    });
    expect(await queryRows(["SCAN", 0, "MATCH", "repeats"], [], "fake")).toEqual([{ key: "k" }]);
    expect((await runCommand(["SCAN", 0, "MATCH", "endless"], [], "fake")).message).toMatch(
      /cannot finish/,
    );
    expect((await runCommand(["LRANGE", "cut", 0, -1], [], "fake")).error).toBe("unreachable");
    expect((await runCommand(["GET", "silent"], ["--timeout", "0.3"], "fake")).error).toBe(
      "timeout",
    );
  } finally {
    fake.close();
  }
});
