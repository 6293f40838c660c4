import { Client } from "@microsoft/microsoft-graph-client";
import { randomBytes } from "node:crypto";
import { afterEach, expect, test } from "vitest";
import { defineApiTests } from "../support/api-suite.ts";
import { createTruncationFault } from "../support/fakes/http-server.ts";
import { FakeOneDrive, computeQuickXorHash } from "../support/fakes/onedrive.ts";
import { MicrosoftOAuthServer } from "../support/fakes/oauth-server.ts";
import { findFilesWithSecret } from "../support/leaks.ts";
import { expectSuccess } from "../support/penstock.ts";
import { FaultProxy } from "../support/fault-proxy.ts";
import { defineStorageTests, createStorageClient } from "../support/storage-suite.ts";

const largeContent = randomBytes(11 << 20);

async function startStore() {
  const oauthServer = await new MicrosoftOAuthServer().start();
  const drive = await new FakeOneDrive(oauthServer).start();
  // File content is transferred through the signed URLs, so faults are injected there.
  const proxy = await FaultProxy.start(Number(new URL(drive.signedUrlServer.url).port));
  drive.signedUrlServer.publicUrl = proxy.url;
  const appSettings = {
    api_url: `${drive.url}/v1.0`,
    login_url: oauthServer.url,
    tenant_id: oauthServer.tenant,
    client_id: oauthServer.clientId,
  };
  return {
    oauthServer,
    drive,
    proxy,
    appSettings,
    settings: {
      ...appSettings,
      auth: "client_credentials",
      drive_id: drive.driveId,
      folder: "Team files",
    },
    secret: oauthServer.clientSecret,
    wrongSecret: "not the secret",
    put: (path: string, content: string | Buffer) =>
      drive.put(`Team files/${path}`, Buffer.from(content)),
    get: (path: string) => drive.findItem(`Team files/${path}`)?.content,
    stop: () => Promise.all([proxy.stop(), drive.stop(), oauthServer.stop()]),
  };
}

// eslint-disable-next-line no-control-regex
const forbiddenNames = /["*:<>?\\|\x00-\x1f]/;

defineStorageTests("onedrive", startStore, { isRemote: true, forbiddenNames }, (context) => {
  const { browsePath, downloadFile, downloadContent, uploadContent } = createStorageClient(
    () => context.penstock,
    "files",
  );
  const getFake = () => context.store.drive;
  afterEach(() => getFake().reset());

  defineApiTests(
    () => ({
      penstock: context.penstock,
      fake: getFake(),
      args: ["browse", "files", "--remote-path", "many", "--limit", "10000"],
      expectCompleteResult: ({ data }) =>
        expect(new Set(data.map(({ path }) => path)).size).toBe(1010),
      laterPagePattern: /skiptoken=/,
      rateLimitResponse: {
        status: 429,
        json: { error: { code: "TooManyRequests", message: "Slow down." } },
      },
      errorResponse: {
        status: 403,
        json: { error: { code: "accessDenied", message: "It went wrong." } },
      },
      expireTokens: () => context.store.oauthServer.expireAccessTokens(),
      nextLinkField: "@odata.nextLink",
      getSecrets: () => context.store.oauthServer.issuedTokens,
    }),
    { renewsTokens: true, pagination: "link" },
  );

  test("the official Microsoft client reads from and writes to the fake", async () => {
    const client = Client.init({
      baseUrl: getFake().url,
      authProvider: (done) => done(null, "unused"),
    });
    // The client attaches a token only for known Graph hosts.
    const token = context.store.oauthServer.issueAccessToken(
      "https://graph.microsoft.com/Files.ReadWrite",
    );
    const createRequest = (path: string) =>
      client
        .api(`/me/drive/${path}`)
        .middlewareOptions([])
        .header("authorization", `Bearer ${token}`);
    expect(await createRequest("root:/by client.txt:/content").put("hello world")).toMatchObject({
      size: 11,
    });
    const page = await createRequest("root:/Team files/many:/children").select("name").top(2).get();
    expect(page).toEqual({
      value: [{ name: "r 0000+x" }, { name: "r 0001+x" }],
      "@odata.nextLink": expect.any(String),
    });
    await expect(createRequest("root:/none").get()).rejects.toMatchObject({
      statusCode: 404,
      code: "itemNotFound",
    });
  });

  test("the fake's QuickXorHash matches a known value", () => {
    expect(computeQuickXorHash(Buffer.from("hello world"))).toBe("aCgDG9jwBhDc4Q1yawMZAAAAAAA=");
  });

  test("an interrupted download resumes, and sends no token to the signed URL", async () => {
    context.store.put("resumed.bin", largeContent);
    getFake().signedUrlServer.injectFault(/^GET/, createTruncationFault(1 << 20));
    expect((await downloadContent("resumed.bin")).equals(largeContent)).toBe(true);
    const [first, second] = getFake().signedUrlServer.requests.map(({ headers }) => headers);
    expect([first.range, second.range]).toEqual([undefined, `bytes=${1 << 20}-`]);
    expect([first.authorization, second.authorization]).toEqual([undefined, undefined]);
  });

  test("a download restarts if the server ignores the range", async () => {
    context.store.put("restarted.bin", largeContent);
    getFake().signedUrlServer.injectFault(/^GET/, createTruncationFault(1 << 20));
    getFake().signedUrlServer.injectFault(/^GET/, { body: largeContent });
    expect((await downloadContent("restarted.bin")).equals(largeContent)).toBe(true);
  });

  test("a signed URL never appears in errors or logs", async () => {
    getFake().signedUrlServer.injectFault(
      /./,
      (call) => {
        const message = `No file at ${getFake().signedUrlServer.url}${call.path}?${call.query}`;
        return { status: 403, json: { error: { message } } };
      },
      { times: Infinity },
    );
    for (const failure of [
      await downloadFile("docs/hello.txt"),
      await uploadContent(largeContent, "refused.bin"),
    ]) {
      expect(failure.message).toContain("No file at");
      expect(JSON.stringify(failure)).not.toContain("tempauth");
    }
    expect(findFilesWithSecret(context.penstock.root, "tempauth")).toEqual([]);
  });

  test("an upload resumes after a lost response, and deletes a failed session", async () => {
    getFake().signedUrlServer.injectFault(/^PUT/, createTruncationFault(0));
    expectSuccess(await uploadContent(largeContent, "session.bin"));
    expect(context.store.get("session.bin")!.equals(largeContent)).toBe(true);
    expect(getFake().signedUrlServer.requests.map(({ method }) => method)).toEqual([
      "PUT",
      "GET",
      "PUT",
    ]);

    getFake().signedUrlServer.injectFault(/^PUT/, {
      status: 507,
      json: { error: { message: "No room." } },
    });
    expect((await uploadContent(largeContent, "full.bin")).error).toBe("limit_exceeded");
    expect(getFake().signedUrlServer.requests.at(-1)!.method).toBe("DELETE");
  });

  test("an upload does not overwrite a concurrently written file", async () => {
    const createConcurrentWriteFault = (path: string) => (_call, proceed) => (
      context.store.put(path, "theirs"),
      proceed()
    );
    getFake().signedUrlServer.injectFault(/^PUT/, createConcurrentWriteFault("raced.bin"));
    expect((await uploadContent(largeContent, "raced.bin")).error).toBe("already_exists");
    expectSuccess(await uploadContent("mine", "raced.txt"));
    getFake().injectFault(/^PUT/, createConcurrentWriteFault("raced.txt"));
    expect((await uploadContent("again", "raced.txt")).error).toBe("already_exists");
    expect(["raced.bin", "raced.txt"].map((path) => String(context.store.get(path)))).toEqual([
      "theirs",
      "theirs",
    ]);
  });

  test("a download succeeds despite a misreported size if the hash matches", async () => {
    context.store.put("sized.pdf", "longer as it is listed");
    const item = getFake().findItem(`${context.store.settings.folder}/sized.pdf`)!;
    item.hash = computeQuickXorHash(Buffer.from("shorter"));
    getFake().signedUrlServer.injectFault(/^GET/, { body: "shorter" });
    expect(await downloadFile("sized.pdf")).toMatchObject({ success: true, bytes: 7 });
  });

  test("a hash mismatch fails a download", async () => {
    getFake().signedUrlServer.injectFault(/^GET/, { body: "jello" });
    expect((await downloadFile("docs/hello.txt")).error).toBe("transfer_failed");
  });

  test("rejects a name that would terminate the Graph path or escape the folder", async () => {
    for (const path of ["docs:/children", "docs/.. /.. ", "docs\\..\\x"]) {
      expect((await browsePath(path)).error).toBe("invalid_input");
    }
    expect(getFake().requests).toEqual([]);
  });

  test("a user's connection stays authenticated across restarts, until the grant is revoked", async () => {
    const { oauthServer, appSettings, secret } = context.store;
    const refresh_token = oauthServer.issueRefreshToken("https://graph.microsoft.com/Files.Read");
    await context.penstock.addConnection("mine", "onedrive", appSettings, {
      client_secret: secret,
      refresh_token,
    });
    const userClient = createStorageClient(() => context.penstock, "mine");
    expect(await userClient.listNames("")).toContain("Team files");
    expectSuccess(await context.penstock.runPenstockCli(["stop"]));
    expectSuccess(await userClient.runOperation("test"));
    oauthServer.revokeRefreshTokens();
    oauthServer.expireAccessTokens();
    expect((await userClient.runOperation("test")).error).toBe("reconnect_required");
  });
});
