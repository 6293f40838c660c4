import { auth, drive as googleClient } from "@googleapis/drive";
import { randomBytes } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { defineApiTests } from "../support/api-suite.ts";
import { ThirdPartyServer, createTruncationFault } from "../support/fakes/http-server.ts";
import { folderMimeType, FakeGoogleDrive } from "../support/fakes/google-drive.ts";
import { createGoogleError, GoogleOAuthServer } from "../support/fakes/oauth-server.ts";
import { expectSuccess } from "../support/penstock.ts";
import { FaultProxy } from "../support/fault-proxy.ts";
import {
  defineStorageTests,
  createStorageClient,
  writeGrantFlags,
} from "../support/storage-suite.ts";
import { createWorkbook } from "../support/workbook.ts";

const scope = "https://www.googleapis.com/auth/drive";
const officeMimePrefix = "application/vnd.openxmlformats-officedocument";
const getNativeMimeType = (kind: string) => `application/vnd.google-apps.${kind}`;
const largeContent = randomBytes(9 << 20);
const planWorkbook = createWorkbook([["goal"], [42]]);

async function startStore() {
  const oauthServer = await new GoogleOAuthServer().start();
  const drive = await new FakeGoogleDrive(oauthServer).start();
  const proxy = await FaultProxy.start(Number(new URL(drive.url).port));
  const rootFolderId = drive.ensureFolder(drive.createSharedDrive("Finance").id, ["team"]);
  const endpoints = {
    api_url: proxy.url,
    token_url: oauthServer.tokenUrl,
    authorize_url: oauthServer.authorizeUrl,
  };
  const unscoped = { ...endpoints, client_id: oauthServer.clientId, access: "read_write" };
  const secret = {
    client_secret: oauthServer.clientSecret,
    refresh_token: oauthServer.issueRefreshToken(scope),
  };
  const resolveLocation = (path: string) => {
    const names = path.split("/");
    return { name: names.pop()!, parents: [drive.ensureFolder(rootFolderId, names)] };
  };
  const findFile = (path: string) =>
    drive.findChild(resolveLocation(path).parents[0], resolveLocation(path).name);
  return {
    oauthServer,
    drive,
    proxy,
    endpoints,
    resolveLocation,
    settings: { ...unscoped, folder_id: rootFolderId },
    unscoped: { settings: unscoped, bucket: "Finance", prefix: "team" },
    secret,
    wrongSecret: { ...secret, client_secret: "not the secret" },
    put: (path: string, content: string | Buffer) =>
      drive.saveFile({
        ...(findFile(path) ?? resolveLocation(path)),
        content: Buffer.from(content),
      }),
    get: (path: string) => findFile(path)?.content,
    stop: () => Promise.all([proxy.stop(), drive.stop(), oauthServer.stop()]),
  };
}

defineStorageTests("google_drive", startStore, { isRemote: true, hasBuckets: true }, (context) => {
  const { browsePath, downloadFile, listNames, downloadContent, uploadContent } =
    createStorageClient(() => context.penstock, "files");
  const getFake = () => context.store.drive;
  const addFile = (path: string, metadata: object) =>
    getFake().saveFile({ ...context.store.resolveLocation(path), ...metadata });
  afterEach(() => getFake().reset());

  defineApiTests(
    () => ({
      penstock: context.penstock,
      fake: getFake(),
      args: ["browse", "files", "--remote-path", "many", "--limit", "10000"],
      expectCompleteResult: ({ data }) =>
        expect(new Set(data.map(({ path }) => path)).size).toBe(1010),
      laterPagePattern: /pageToken=/,
      rateLimitResponse: createGoogleError(
        403,
        "userRateLimitExceeded",
        "User rate limit exceeded.",
      ).response,
      errorResponse: createGoogleError(403, "domainPolicy", "It went wrong.").response,
      expireTokens: () => context.store.oauthServer.expireAccessTokens(),
      pageTokenField: "nextPageToken",
      getSecrets: () => context.store.oauthServer.issuedTokens,
    }),
    { renewsTokens: true, pagination: "token" },
  );

  test("the official Google client accepts the fake's responses", async () => {
    vi.stubEnv("METADATA_SERVER_DETECTION", "none");
    // With an access token and no refresh token, the client sends no request to Google.
    const authClient = new auth.OAuth2();
    authClient.setCredentials({ access_token: context.store.oauthServer.issueAccessToken(scope) });
    const { files, drives } = googleClient({
      version: "v3",
      rootUrl: getFake().url,
      auth: authClient,
    });
    const { data: folder } = await files.create({
      requestBody: { name: "it's", mimeType: folderMimeType },
    });
    const { id } = getFake().saveFile({
      name: "a.txt",
      parents: [folder.id!],
      content: Buffer.from("abc"),
    });

    const listing = await files.list({
      q: `'${folder.id}' in parents`,
      fields: "files(name,size)",
    });
    expect(listing.data).toEqual({ files: [{ name: "a.txt", size: "3" }] });
    expect((await files.get({ fileId: id, alt: "media" }, { responseType: "text" })).data).toBe(
      "abc",
    );
    expect((await drives.list()).data.drives![0].name).toBe("Finance");
    await expect(files.get({ fileId: context.store.settings.folder_id })).rejects.toMatchObject({
      status: 404,
    });
  });

  test("duplicate and invalid names get unique id paths, and an ambiguous path fails", async () => {
    const bodies = ["slash", "one", "two"];
    for (const [index, name] of ["a/b.txt", "twin.txt", "twin.txt"].entries()) {
      addFile("twins/x", { id: `twin${index}`, name, content: Buffer.from(bodies[index]) });
    }
    addFile("twins/gone.txt", { content: Buffer.from("gone"), trashed: true });
    const paths = expectSuccess(await browsePath("twins")).data.map(({ path }) => path);
    expect(paths).toEqual([
      "twins/id:twin0:a_b.txt",
      "twins/id:twin1:twin.txt",
      "twins/id:twin2:twin.txt",
    ]);
    for (const [index, path] of paths.entries())
      expect(String(await downloadContent(path))).toBe(bodies[index]);

    const expectedError = { error: "ambiguous_path", candidates: paths.slice(1) };
    expect(await downloadFile("twins/twin.txt")).toMatchObject(expectedError);
    expect(await uploadContent("x", "twins/twin.txt", "--overwrite")).toMatchObject(expectedError);
    expectSuccess(await uploadContent("three", paths[2], "--overwrite"));
    expect(String(getFake().files.get("twin2")!.content)).toBe("three");
  });

  test("neither an id nor a shortcut escapes folder_id", async () => {
    const outsideFile = getFake().saveFile({
      name: "pay.csv",
      parents: ["root"],
      content: Buffer.from("pay"),
    });
    const shortcutDetails = { targetId: outsideFile.id, targetMimeType: "text/csv" };
    addFile("links/link.csv", { mimeType: getNativeMimeType("shortcut"), shortcutDetails });
    expect((await downloadFile(`links/id:${outsideFile.id}:pay.csv`)).error).toBe("file_not_found");
    expect((await downloadFile("links/link.csv")).error).toBe("path_outside_connection");
    const { unscoped, secret } = context.store;
    await context.penstock.addConnection("unscoped", "google_drive", unscoped.settings, secret);
    const unscopedClient = createStorageClient(() => context.penstock, "unscoped");
    expect(String(await unscopedClient.downloadContent("Finance/team/links/link.csv"))).toBe("pay");
  });

  test("Docs and Sheets are exported and queried, and never replaced", async () => {
    addFile("native/Plan", {
      mimeType: getNativeMimeType("spreadsheet"),
      exports: { [`${officeMimePrefix}.spreadsheetml.sheet`]: planWorkbook },
    });
    addFile("native/Notes", {
      mimeType: getNativeMimeType("document"),
      exports: { "text/markdown": "# Notes", "text/plain": Buffer.alloc(11e6) },
    });
    addFile("native/Survey", { mimeType: getNativeMimeType("form") });
    expect(await listNames("native")).toEqual(["Notes.docx", "Plan.xlsx", "Survey"]);
    expect(await downloadContent("native/Plan")).toEqual(planWorkbook);
    expect(String(await downloadContent("native/Notes.md"))).toBe("# Notes");
    expect(await context.penstock.queryRows("files", { path: "native/Plan.xlsx" })).toEqual([
      { goal: 42 },
    ]);

    expect((await downloadFile("native/Notes.txt")).error).toBe("limit_exceeded");
    expect((await downloadFile("native/Survey")).message).toContain("cannot export");
    expect((await uploadContent("x", "native/Plan.xlsx", "--overwrite")).message).toContain(
      "an upload cannot replace",
    );
  });

  test("an upload resumes at the server's offset, or restarts in a new session", async () => {
    getFake().injectFault(/^PUT/, createTruncationFault(0));
    getFake().injectFault(/^PUT/, { status: 500 }, { skip: 1 });
    expectSuccess(await uploadContent(largeContent, "resumed.bin"));
    expect(context.store.get("resumed.bin")!.equals(largeContent)).toBe(true);
    expect(
      getFake()
        .findRequests(/^PUT/)
        .filter((call) => call.body.length === 8 << 20),
    ).toHaveLength(1);

    getFake().injectFault(
      /^PUT/,
      (_call, proceed) => (getFake().discardUploadSessions(), proceed()),
      {
        skip: 1,
      },
    );
    expectSuccess(await uploadContent(largeContent, "restarted.bin"));
    expect(context.store.get("restarted.bin")!.equals(largeContent)).toBe(true);
  });

  test("sends no token to an upload session at another origin", async () => {
    await using otherOrigin = await new ThirdPartyServer().start();
    getFake().injectFault(/^POST \/upload/, {
      headers: { location: `${otherOrigin.url}/upload?upload_id=private` },
    });
    const failure = await uploadContent("x", "redirected.txt");
    expect(failure.error).toBe("bad_reply");
    expect(JSON.stringify(failure)).not.toContain("private");
    expect(otherOrigin.requests).toEqual([]);
  });

  test("a checksum mismatch or an incomplete listing fails", async () => {
    getFake().injectFault(/alt=media/, { body: "jello" });
    expect((await downloadFile("docs/hello.txt")).error).toBe("transfer_failed");
    getFake().injectFault(/files\?q=/, { json: { files: [], incompleteSearch: true } });
    expect((await browsePath("")).error).toBe("bad_reply");
  });

  test("a service account can read files that are shared with it", async () => {
    const { oauthServer, endpoints } = context.store;
    getFake().saveFile({ name: "given.txt", content: Buffer.from("given"), sharedWithMe: true });
    const secret = { service_account_key: oauthServer.formatKeyFile() };
    await context.penstock.addConnection(
      "robot",
      "google_drive",
      { ...endpoints, auth: "service_account" },
      secret,
      writeGrantFlags,
    );
    const serviceAccountClient = createStorageClient(() => context.penstock, "robot");
    expect(String(await serviceAccountClient.downloadContent("Shared with me/given.txt"))).toBe(
      "given",
    );
    expect((await serviceAccountClient.uploadContent("x", "Shared with me/new.txt")).error).toBe(
      "invalid_input",
    );
  });

  test("an OAuth connection is read-only by default, and requires reconnecting after revocation", async () => {
    const { oauthServer, endpoints } = context.store;
    const secret = { ...context.store.secret, refresh_token: oauthServer.issueRefreshToken(scope) };
    await context.penstock.addConnection(
      "mine",
      "google_drive",
      { ...endpoints, client_id: oauthServer.clientId },
      secret,
      writeGrantFlags,
    );
    const userClient = createStorageClient(() => context.penstock, "mine");
    expect((await userClient.uploadContent("x", "My Drive/new.txt")).next_actions.join()).toContain(
      "read_write",
    );
    oauthServer.revokeRefreshToken(secret.refresh_token);
    oauthServer.expireAccessTokens();
    expect((await userClient.browsePath("My Drive")).error).toBe("reconnect_required");
  });
});
