import { afterAll, beforeAll, expect, test } from "vitest";
import { findFilesWithSecret } from "../support/leaks.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";

const secret = "Zq7hunter";
let penstock: Penstock;
let connectionCount = 0;

beforeAll(async () => void (penstock = await Penstock.create()));
afterAll(() => penstock.dispose());

const addConnection = (type: string, ...flags: string[]) =>
  penstock.runPenstockCli([
    ...["connections", "add", `c${++connectionCount}`, "--type", type, "--environment", "test"],
    ...flags,
  ]);

async function expectNoLeak(envelope: object) {
  expect(
    JSON.stringify([envelope, expectSuccess(await penstock.runPenstockCli(["audit"]))]),
  ).not.toContain(secret);
  expect(findFilesWithSecret(penstock.root, secret)).toEqual([]);
}

test.for([
  ["pg", `jdbc:postgresql://db:5432/shop?user=u&password=${secret}`],
  ["pg", `postgresql+psycopg2://u:${secret}@db:5432/shop`],
  ["pg", `export DATABASE_URL="postgres://u:${secret}@db:5432/shop"`],
  ["pg", `postgres://u@db:5432/shop?PASSWORD=a@${secret}`],
  ["pg", `host=db port=5432 dbname=shop user=u password=${secret}`],
  ["pg", `password = 'a \\' ${secret}' host=db port=5432 dbname=shop user=u`],
  ["pg", `Host=db;Port=5432;Database=shop;Username=u;Password="a;${secret}"`],
  ["mysql", `Driver={MySQL ODBC 8.0};Server=db:5432;Database=shop;User ID=u;Pwd={a;${secret}};`],
  ["mysql", `jdbc:mariadb://db:5432/shop;user=u;password=${secret}`],
  ["mysql", `mysql://db:5432/shop?user=u&pwd=x@${secret}`],
])("%s parses %s and discards the password", async ([type, url]) => {
  const envelope = expectSuccess(await addConnection(type, "--url", url));
  expect(envelope.connection).toMatchObject({ status: "credential_missing" });
  expect(envelope.connection.settings).toEqual({
    host: "db",
    port: "5432",
    database: "shop",
    user: "u",
  });
  await expectNoLeak(envelope);
});

test("a Redis password is not stored as the user by an edit, and a user round-trips", async () => {
  await penstock.addConnection("cache", "redis", { host: "db", user: "reader" }, "old");
  const editUrl = async (url: string) =>
    expectSuccess(await penstock.runPenstockCli(["connections", "edit", "cache", "--url", url]));
  const { url } = expectSuccess(
    await penstock.runPenstockCli(["connections", "show", "cache"]),
  ).connection;
  expect((await editUrl(url)).connection.settings.user).toBe("reader");
  for (const userInfo of [secret, `:${secret}`]) {
    const envelope = await editUrl(`rediss://${userInfo}@db/0`);
    expect(envelope.connection.settings.user).toBeUndefined();
    await expectNoLeak(envelope);
  }
});

test.for([
  ["mysql", "--url", `u:${secret}@tcp(db:3306)/shop?parseTime=true`],
  ["mysql", "--url", `jdbc:mysql://(host=db,user=u,password=${secret})/shop`],
  ["mysql", "--url", `mysql://u@db/shop -p${secret}`],
  ["pg", "--url", `db:5432:shop:u:${secret}`],
  ["pg", "--url", `postgres://u@db/shop&password=${secret}`],
  ["pg", "--url", `host=db dbname=shop user=u password=two ${secret}`],
  ["redis", "--url", `db:6379,password=${secret},ssl=True`],
  ["redis", "--url", `redis://db,password=${secret}`],
  ["redis", "--set", `host=db password=${secret}`],
  ["redis", "--set", `user=redis://u:a/${secret}@db`],
])("%s rejects %s %s without echoing it", async ([type, flag, value]) => {
  const failure = await addConnection(type, flag, value);
  expect(failure.error).toBe("invalid_settings");
  await expectNoLeak(failure);
});

test("a connection string passed as another argument is not echoed", async () => {
  const url = `postgres://u:${secret}@db/shop`;
  for (const failure of [
    await addConnection(url),
    await addConnection("redis", "--set", "host=db", "--display-name", url),
    await addConnection("redis", "--set", "host=db", "--workspace", url),
    await penstock.runPenstockCli(["connections", "test", url]),
    await penstock.runConnectionCli(["test", url]),
    await penstock.runConnectionCli(["add", "--type", url]),
  ]) {
    expect(failure.success).toBe(false);
    await expectNoLeak(failure);
  }
  await expectNoLeak(await penstock.runConnectionCli(["add", "--intent", `connect to ${url}`]));
});
