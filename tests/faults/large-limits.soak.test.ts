// Tests of the limits that take gigabytes or a minute to reach.
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { FakeGoogleDrive } from "../support/fakes/google-drive.ts";
import { GoogleOAuthServer } from "../support/fakes/oauth-server.ts";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { RedisServer } from "../support/servers/redis.ts";
import { SshServer } from "../support/servers/ssh.ts";

const MiB = 1 << 20;

let penstock: Penstock;
let brokerPid: number;
beforeAll(async () => {
  penstock = new Penstock();
  if (!isSanitizedBuild) penstock.commandPrefix = ["prlimit", `--data=${4096 * MiB}:`, "--cpu=120"];
  expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace]));
  brokerPid = expectSuccess(await penstock.runPenstockCli(["status"])).pid;
});
afterAll(() => penstock.dispose());

async function expectLimitError(envelope: unknown, limitPattern: RegExp) {
  expect(envelope).toMatchObject({
    error: "limit_exceeded",
    message: expect.stringMatching(limitPattern),
  });
  expect(expectSuccess(await penstock.runPenstockCli(["status"])).pid).toBe(brokerPid);
}

async function startRedisConnection(name: string, ...flags: string[]) {
  const redis = await RedisServer.start({ flags: ["--save", "", ...flags] });
  onTestFinished(() => redis.stop());
  await penstock.addConnection(name, "redis", redis.settings, redis.password);
  return redis;
}

test("rejects a DUCKDB value over 1 GiB", async () => {
  await expectLimitError(
    await penstock.runQuery("DUCKDB", `SELECT repeat('x', ${1025 * MiB})`),
    /1 GiB/,
  );
});

test("rejects a Redis value over 256 MiB", async () => {
  const redis = await startRedisConnection("long", "--proto-max-bulk-len", "1gb");
  await redis.runCommands(`SETRANGE long ${600 * MiB} x`);
  await expectLimitError(await penstock.runQuery("long", { command: ["GET", "long"] }), /256 MiB/);
});

test("rejects a Redis scan of more than 25,000,000 keys", async () => {
  const redis = await startRedisConnection("many", "--enable-debug-command", "yes");
  await redis.runCommands("DEBUG POPULATE 25000001");
  await expectLimitError(
    await penstock.runQuery("many", { command: ["SCAN", "0"] }),
    /25,?000,?000/,
  );
});

test("rejects an SFTP directory with more than 1,000,000 entries", async () => {
  const ssh = await SshServer.start();
  const directory = mkdtempSync("/dev/shm/penstock-");
  onTestFinished(() => ssh.stop().finally(() => rmSync(directory, { recursive: true })));
  for (let n = 0; n <= 1_000_000; n++) closeSync(openSync(join(directory, `${n}`), "w"));
  const settings = { host: "127.0.0.1", port: ssh.port, user: ssh.user, folder: directory };
  await penstock.addConnection("sftp", "sftp", settings, ssh.privateKey);
  await expectLimitError(await penstock.runConnectionCli(["browse", "sftp"]), /1,?000,?000/);
});

test("rejects a Google Drive folder with more than 500,000 entries", async () => {
  await using oauthServer = await new GoogleOAuthServer().start();
  await using drive = await new FakeGoogleDrive(oauthServer).start();
  await penstock.addConnection(
    "drive",
    "google_drive",
    {
      api_url: drive.url,
      token_url: oauthServer.tokenUrl,
      client_id: oauthServer.clientId,
      folder_id: drive.createSharedDrive("Team").id,
    },
    {
      client_secret: oauthServer.clientSecret,
      refresh_token: oauthServer.issueRefreshToken(
        "https://www.googleapis.com/auth/drive.readonly",
      ),
    },
  );
  let fileCount = 0;
  const createFile = () => ({
    id: `f${++fileCount}`,
    name: `f${fileCount}`,
    mimeType: "text/plain",
  });
  const createPage = () => ({
    json: { files: Array.from({ length: 1000 }, createFile), nextPageToken: `after${fileCount}` },
  });
  drive.injectFault(/^GET \/drive\/v3\/files\?/, createPage, { times: Infinity });
  await expectLimitError(await penstock.runConnectionCli(["browse", "drive"]), /500,?000/);
});

test("rejects a request that is incomplete after 60 s", async () => {
  const socket = connect(join(penstock.home, "run/operator.sock"));
  socket.write('{"operation":');
  const [response] = await once(socket, "data");
  socket.destroy();
  await expectLimitError(JSON.parse(response), /60 s/);
});
