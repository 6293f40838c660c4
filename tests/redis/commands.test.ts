import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { defineRowLimitTests } from "../support/row-limit-suite.ts";
import { RedisServer } from "../support/servers/redis.ts";

let server: RedisServer;
let penstock: Penstock;
let mcp: McpClient;

const callDbTool = (sql: string, options = {}) =>
  mcp.callTool("db", { operation: "query", connection_id: "cache", sql, ...options });
/** Formats each row as one line of `column=value` cells, with the values in JSON. */
const formatRows = (rows: object[]) =>
  rows.map((row) =>
    Object.entries(row)
      .map(([name, value]) => `${name}=${JSON.stringify(value).replaceAll('"', "'")}`)
      .join(" "),
  );

beforeAll(async () => {
  server = await RedisServer.start({ flags: ["--save", ""] });
  await server.runCommands(`SET text abc
    EXPIREAT text 4000000000
    HSET hash a 1 b 2
    HSET one WITHVALUES 1
    RPUSH list a b a
    SADD set 1 2
    SADD other 2
    ZADD board 0.1 ann 2 bo
    ZADD WITHSCORES 0 cy
    XADD log 1-1 a 1 b 2
    XADD log 2-0 a 3
    XGROUP CREATE log team 0
    XREADGROUP GROUP team ann COUNT 1 STREAMS log >
    GEOADD map 13.4 52.5 WITHDIST
    EVAL "for i=1,2500 do redis.call('HSET', 'wide', i, 'same') redis.call('SADD', 'many', i) redis.call('XADD', 'long', math.floor(i / 1000) .. '-' .. i % 1000, 'n', i) end" 0`);
  penstock = await Penstock.create();
  await penstock.addConnection("cache", "redis", server.settings, server.password);
  mcp = await connectMcp(penstock);
});
afterAll(async () => {
  await mcp?.close();
  await penstock?.dispose();
  await server?.stop();
});

const matchPattern = (pattern: RegExp) => expect.stringMatching(pattern);

test.each<[string, ...string[]]>([
  ["EXPIRETIME text", "key='text' expire_time=4000000000"],
  ["PEXPIRETIME text", "key='text' pexpire_time=4000000000000"],
  ["RANDOMKEY", matchPattern(/^key='\w+'$/)],
  ["object encoding set", "key='set' encoding='intset'"],
  ["OBJECT IDLETIME set", matchPattern(/^key='set' idle_seconds=\d+$/)],
  ["MEMORY USAGE absent SAMPLES 1", "key='absent' bytes=null"],
  ["GETRANGE text 1 -1", "key='text' value='bc'"],
  ["STRLEN text", "key='text' length=3"],
  ["GETBIT text 1", "key='text' bit=1"],
  ["BITCOUNT text", "key='text' count=10"],
  ["BITPOS text 1", "key='text' position=1"],
  ["HGETALL hash", "field='a' value='1'", "field='b' value='2'"],
  ["HGETALL absent"],
  ["HKEYS hash", "field='a'", "field='b'"],
  ["HVALS hash", "value='1'", "value='2'"],
  ["HMGET hash x b", "key='hash' field='x' value=null", "key='hash' field='b' value='2'"],
  ["HLEN hash", "key='hash' length=2"],
  ["HEXISTS hash x", "key='hash' field='x' found=false"],
  ["HSTRLEN hash a", "key='hash' field='a' length=1"],
  ["HTTL hash FIELDS 2 a x", "key='hash' field='a' ttl=-1", "key='hash' field='x' ttl=-2"],
  ["HPTTL hash FIELDS 1 a", "key='hash' field='a' pttl=-1"],
  ["HRANDFIELD one 1 WITHVALUES", "field='WITHVALUES' value='1'"],
  ["LINDEX list 1", "key='list' value='b'"],
  ["LLEN list", "key='list' length=3"],
  ["LPOS list a COUNT 0", "key='list' position=0", "key='list' position=2"],
  ["SMEMBERS set", "member='1'", "member='2'"],
  ["SCARD set", "key='set' count=2"],
  ["SISMEMBER set 1", "key='set' member='1' found=true"],
  ["SMISMEMBER set 3 2", "key='set' member='3' found=false", "key='set' member='2' found=true"],
  ["SRANDMEMBER other -2", "member='2'", "member='2'"],
  ["SINTER set other", "member='2'"],
  ["SUNION other absent", "member='2'"],
  ["SDIFF set other", "member='1'"],
  ["SINTERCARD 2 set other", "count=1"],
  ["ZREVRANGE board 0 0 WITHSCORES", "member='bo' score=2"],
  ["ZRANGEBYSCORE board 0 1 WITHSCORES", "member='ann' score=0.1"],
  ["ZREVRANGEBYSCORE board 9 0 LIMIT 0 1", "member='bo'"],
  ["ZRANGEBYLEX WITHSCORES - +", "member='cy'"],
  ["ZREVRANGEBYLEX WITHSCORES + -", "member='cy'"],
  ["ZCARD board", "key='board' count=2"],
  ["ZCOUNT board 1 9", "key='board' count=1"],
  ["ZLEXCOUNT WITHSCORES - +", "key='WITHSCORES' count=1"],
  ["ZSCORE board ann", "key='board' member='ann' score=0.1"],
  ["ZMSCORE board x bo", "key='board' member='x' score=null", "key='board' member='bo' score=2"],
  ["ZRANK board bo WITHSCORE", "key='board' member='bo' rank=1 score=2"],
  ["ZREVRANK board x WITHSCORE", "key='board' member='x' rank=null score=null"],
  ["ZRANDMEMBER WITHSCORES 1 WITHSCORES", "member='cy' score=0"],
  ["ZINTER 2 WITHSCORES WITHSCORES", "member='cy'"],
  ["ZUNION 2 absent WITHSCORES WITHSCORES", "member='cy' score=0"],
  ["ZDIFF 2 board absent", "member='ann'", "member='bo'"],
  ["ZINTERCARD 1 board", "count=2"],
  ["XRANGE log - 1", "id='1-1' field='a' value='1'", "id='1-1' field='b' value='2'"],
  ["XREVRANGE log + - COUNT 1", "id='2-0' field='a' value='3'"],
  ["XRANGE absent - +"],
  ["XLEN log", "key='log' length=2"],
  ["XPENDING log team - + 9", matchPattern(/^id='1-1' consumer='ann' idle_ms=\d+ count=1$/)],
  [
    "GEOPOS map x WITHDIST",
    "key='map' member='x' longitude=null latitude=null",
    matchPattern(/member='WITHDIST' longitude=13\.[34]\d+ latitude=52\.[45]\d+$/),
  ],
  ["GEOHASH map WITHDIST", matchPattern(/geohash='u33d\w+'$/)],
  ["GEODIST map WITHDIST WITHDIST", "key='map' distance=0"],
  [
    "GEOSEARCH map FROMMEMBER WITHDIST BYRADIUS 1 km WITHCOORD WITHHASH",
    matchPattern(/^member='WITHDIST' hash=\d+ longitude=13\.\d+ latitude=52\.\d+$/),
  ],
])("%s returns the expected rows", async (command, ...expected) => {
  expect(formatRows(expectSuccess(await callDbTool(command)).rows)).toEqual(expected);
});

test.each([
  [
    "XINFO STREAM log",
    ["position=0 name='length' value='2'", "position=0 name='last-entry' value='2-0'"],
  ],
  [
    "XINFO GROUPS log",
    ["position=0 name='name' value='team'", "position=0 name='pending' value='1'"],
  ],
  ["XINFO CONSUMERS log team", ["position=0 name='name' value='ann'"]],
])("%s returns names and values", async (command, expected) => {
  expect(formatRows(expectSuccess(await callDbTool(command)).rows)).toEqual(
    expect.arrayContaining(expected),
  );
});

test("reads a large collection completely, in pages that do not block the server", async () => {
  await server.runCommands("CONFIG RESETSTAT");
  for (const command of ["HGETALL wide", "HKEYS wide", "HVALS wide", "SMEMBERS many"]) {
    expect(expectSuccess(await penstock.runQuery("cache", command)).row_count, command).toBe(2500);
  }
  const numbers = Array.from({ length: 2500 }, (_, index) => String(index + 1));
  const readValues = async (command: string) =>
    (await penstock.queryRows("cache", command)).map(({ value }) => value);
  expect(await readValues("XRANGE long - +")).toEqual(numbers);
  expect(await readValues("XREVRANGE long 2-0 - COUNT 1500")).toEqual(
    numbers.slice(500, 2000).reverse(),
  );
  expect(await callDbTool("XRANGE long - +", { limit: 2 })).toMatchObject({
    row_count: 2,
    truncated: true,
  });
  const statistics = await server.runCommands("INFO commandstats");
  expect(statistics).toContain("cmdstat_xrange:calls=4,");
  expect(statistics).not.toMatch(/cmdstat_(hgetall|hkeys|hvals|smembers)/);
});

test.each([
  ["SRANDMEMBER set -999999999999", "limit_exceeded", /-100000/],
  ["HGETALL hash a", "invalid_input", /too many/],
  ["XINFO STREAM log FULL", "invalid_input", /too many/],
  ["XRANGE log - + COUNT x", "invalid_input", /COUNT/],
  ["SMEMBERS hash", "query_failed", /WRONGTYPE/],
  ["MEMORY PURGE", "read_only_violation", /MEMORY/],
  ["XREADGROUP GROUP team bo STREAMS log >", "read_only_violation", /XREADGROUP/],
])("%s fails with a descriptive error", async (command, error, message) => {
  expect(await callDbTool(command)).toMatchObject({ error, message: matchPattern(message) });
});

test("the server flags every allowed command as read-only", async () => {
  const names = (await callDbTool("SET a b")).next_actions[0]
    .replace("Use one of: ", "")
    .split(", ");
  const readCommands = (await server.runCommands("ACL CAT read")).split("\n");
  const nonReadCommands = names.filter(
    (name) => !readCommands.includes(name.toLowerCase().replace(" ", "|")),
  );
  expect(nonReadCommands.filter((name) => !name.startsWith("JSON."))).toEqual(["INFO"]);
});

// The test server has no JSON module.
test("JSON commands return documents from a fake server", async ({ onTestFinished }) => {
  const replies = {
    "JSON.GET": '$31\r\n{"id":123456789012345678901234}\r\n',
    "JSON.MGET": "*2\r\n$3\r\n[1]\r\n$-1\r\n",
    "JSON.OBJKEYS": "*1\r\n*2\r\n$1\r\na\r\n$1\r\nb\r\n",
  };
  const fake = createServer((socket) => {
    socket.on("error", () => {});
    socket.on("data", (bytes) =>
      socket.write(replies[bytes.toString().split("\r\n")[2]] ?? ":0\r\n"),
    );
  }).listen(0, "127.0.0.1");
  await once(fake, "listening");
  onTestFinished(() => void fake.close());
  await penstock.addConnection("fake", "redis", {
    host: "127.0.0.1",
    port: (fake.address() as AddressInfo).port,
  });
  expect(await penstock.queryRows("fake", "JSON.GET doc")).toEqual([
    { key: "doc", value: { id: "123456789012345678901234" } },
  ]);
  expect(await penstock.queryRows("fake", "JSON.MGET doc absent $.n")).toEqual([
    { key: "doc", value: [1] },
    { key: "absent", value: null },
  ]);
  expect(formatRows(await penstock.queryRows("fake", "JSON.OBJKEYS doc $"))).toEqual([
    "key='doc' field='a'",
    "key='doc' field='b'",
  ]);
});

describe("value size limit", () =>
  defineRowLimitTests(() => ({
    type: "redis",
    settings: { ...server.settings, database: 1 },
    password: server.password,
    selectValue: async (mebibytes) => {
      await server.runCommands(`SELECT 1\nDEL large\nSETRANGE large ${mebibytes << 20} x`);
      return "GET large";
    },
    maxPeakMebibytes: 100,
  })));
